import { INK, ask, byId, mark, paint, percent, shape, updater, whenNear } from "./page.js";

const [MOST_POINTS, REACH] = [150, 0.08];
const STAR = "M0-1 .26-.36.95-.31.43.14.59.81 0 .45-.59.81-.43.14-.95-.31-.26-.36z";
const fields = [...document.querySelectorAll(".field")];
// The query is [x, y] and a point is [x, y, label]. `held` is the one being dragged.
export const state = { points: [], query: [0.1, 0.1] };
let held = null;
const within = (value) => Math.round(1000 * Math.max(-1, Math.min(1, value))) / 1000;

function draw() {
  for (const field of fields) {
    const star = shape("path", { d: STAR, fill: "#fff", stroke: INK, "stroke-width": 0.18, transform: `translate(${state.query[0]} ${-state.query[1]}) scale(0.1)` });
    field.querySelector("svg").replaceChildren(...state.points.map(([x, y, label]) => mark(label, [x, -y], 0.035)), star);
  }
}

const updateQuery = updater("playground", async () => {
  for (const [name, chance] of Object.entries(await ask("query", state))) byId(`chance-${name}`).value = percent(chance);
});
const updateFields = updater("playground", async () => {
  const chances = await ask("fields", { points: state.points });
  for (const field of fields) {
    const values = chances[field.dataset.model].map((chance) => 0.9 * (chance - 0.5));
    const side = Math.sqrt(values.length);
    paint(field.querySelector("canvas"), Array.from({ length: side }, (_, row) => values.slice(row * side, (row + 1) * side)));
  }
});

async function changed(points) {
  draw();
  await updateQuery(); // It fits the predictors, which the fields then find ready.
  if (points) updateFields();
}

// Uses the chosen tool at a spot, and returns what a drag from there would move.
function act(spot) {
  const tool = byId("playground-tool").value;
  const gap = ([x, y]) => Math.hypot(x - spot[0], y - spot[1]);
  const near = state.points.filter((point) => gap(point) < REACH).sort((a, b) => gap(a) - gap(b))[0];
  if (tool === "move") return gap(state.query) < REACH || !near ? state.query : near;
  if (tool === "relabel" && near) near[2] = 1 - near[2];
  else if (tool !== "relabel" && state.points.length < MOST_POINTS) state.points.push([...spot, Number(tool)]);
  changed(true);
  return null;
}

for (const svg of fields.map((field) => field.querySelector("svg"))) {
  const spot = (event) => {
    const box = svg.getBoundingClientRect();
    return [within((2 * (event.clientX - box.left)) / box.width - 1), within(1 - (2 * (event.clientY - box.top)) / box.height)];
  };
  svg.onpointermove = (event) => {
    if (!held) return;
    held.splice(0, 2, ...spot(event));
    changed(held !== state.query);
  };
  svg.onpointerdown = (event) => {
    svg.setPointerCapture(event.pointerId);
    held = act(spot(event));
    if (held === state.query) svg.onpointermove(event);
  };
  svg.onpointerup = svg.onpointercancel = () => { held = null; };
  svg.onkeydown = (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (event.key === "Enter") act([...state.query]);
    if (!step) return;
    event.preventDefault();
    state.query = state.query.map((value, axis) => within(value + 0.05 * step[axis]));
    changed(false);
  };
}

const load = updater("playground", async () => {
  state.points = await ask("dataset", { name: byId("playground-data").value });
  changed(true);
});
byId("playground-data").onchange = load;
whenNear("playground", load);
