// Talking to the server, and the few drawing tools that the chapters share. No model is computed in the page.
export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const [INK, GREY] = ["#1c2530", "#9aa5b1"];

export async function ask(endpoint, request = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) };
  const response = await fetch(`/api/${endpoint}`, options).catch(() => {
    throw new Error("The server does not answer. Is `tabatlas explore` still running?");
  });
  const answer = await response.json().catch(() => ({ error: "The server failed. Its terminal says why." }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Wraps a chapter's update. One runs at a time, the latest request wins, and the chapter shows its state.
export function updater(chapter, update) {
  const section = byId(chapter);
  let [running, again] = [false, false];
  const count = (change) => section.classList.toggle("busy", (section.waiting = (section.waiting ?? 0) + change) > 0);
  return async () => {
    if (running) return void (again = true);
    running = true;
    count(1);
    do {
      again = false;
      section.querySelector(".status").textContent = await update().then(() => "", (error) => error.message);
    } while (again);
    running = false;
    count(-1);
  };
}

// A chapter starts when the reader comes near it.
export function whenNear(id, start) {
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    start();
  }, { rootMargin: "150px" });
  observer.observe(byId(id));
}

export function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

// Gives an SVG a 480 x 320 canvas, and returns the function from data to its coordinates.
export function frame(svg, [left, right], [bottom, top]) {
  svg.setAttribute("viewBox", "0 0 480 320");
  return ([x, y]) => [(480 * (x - left)) / (right - left), (320 * (top - y)) / (top - bottom)];
}

export const line = (points, stroke, more = {}) => shape("polyline", { points: points.join(" "), fill: "none", stroke, "stroke-width": 2.5, "stroke-linejoin": "round", ...more });

// Classes differ in shape as well as in colour.
const MARKS = ["M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0", "M-.9-.9h1.8v1.8h-1.8z", "M0-1.2 1.1.8h-2.2z", "M0-1.2 1.2 0 0 1.2-1.2 0z", "M0 1.2 1.1-.8h-2.2z", "M-.4-1.1h.8v.7h.7v.8h-.7v.7h-.8v-.7h-.7v-.8h.7z"];
export const mark = (kind, [x, y], size) => shape("path", { d: MARKS[kind], fill: PALETTE[kind], stroke: "#fff", "stroke-width": 0.25, transform: `translate(${x} ${y}) scale(${size})` });

// Paints rows of values from -1 (blue) through 0 (white) to 1 (orange), one pixel each.
export function paint(canvas, rows) {
  [canvas.width, canvas.height] = [rows[0].length, rows.length];
  const pixels = rows.flat().flatMap((value) => [...(value < 0 ? [11, 99, 168] : [213, 94, 0]).map((full) => 250 + (full - 250) * Math.min(Math.abs(value), 1)), 255]);
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(pixels), canvas.width), 0, 0);
  return canvas;
}

// The first cell of each row is its heading; the others align as numbers.
export function fillTable(table, header, rows) {
  const row = (cells, tag) => {
    const node = element("tr", "");
    node.append(...cells.map((text, index) => element(index ? tag : "th", text, index ? "number" : "")));
    return node;
  };
  const [head, body] = [element("thead", ""), element("tbody", "")];
  head.append(row(header, "th"));
  body.append(...rows.map((cells) => row(cells, "td")));
  table.replaceChildren(head, body);
  return [...body.children];
}
