import { GREY, INK, ask, byId, fillTable, line, percent, shape, updater, whenNear } from "./page.js";

const SHOWN_ROWS = 7;
// `drawn` counts the rows so far. Past the context, the latest is a query: hidden, then predicted, then revealed.
let [seed, task, drawn, phase] = [4, null, 0, "hidden"];
const short = (value) => (value === null ? "missing" : Number.isInteger(value) ? String(value) : value.toFixed(2));

function drawGraph(trace, hidden) {
  const svg = byId("mechanism-graph");
  const names = task.nodes.flatMap((node) => node.columns);
  const spread = (index, count) => (480 * (index + 0.5)) / count;
  const place = (index) => spread(index, task.nodes.length);
  const label = (x, y, name, colour) => [
    shape("text", { x, y: y - 2, "text-anchor": "middle", style: `fill: ${colour}; font-weight: 700` }, name),
    shape("text", { x, y: y + 13, "text-anchor": "middle", style: `fill: ${colour}; font-size: 11px` }, name === "y" && hidden ? "?" : short(trace[name][0])),
  ];
  const [edges, nodes] = [[], []];
  task.nodes.forEach((node, index) => {
    const x = place(index);
    for (const from of node.parents.map(place)) {
      const d = `M${from + 8} 78Q${(from + x) / 2} ${55 - (x - from) / 4} ${x - 12} 74`;
      edges.push(shape("path", { d, fill: "none", stroke: GREY, "stroke-width": 1.5, "marker-end": "url(#arrow)" }));
    }
    nodes.push(shape("circle", { cx: x, cy: 100, r: 24, fill: "#f3f6f9", stroke: GREY }), ...label(x, 100, `z${index}`, INK));
    for (const name of node.columns) {
      const at = spread(names.indexOf(name), names.length);
      edges.push(line([[x, 124], [at, 176]], GREY, { "stroke-width": 1.5 }));
      nodes.push(shape("rect", { x: at - 28, y: 176, width: 56, height: 44, rx: 4, fill: PALETTE[Number(name === "y")] }), ...label(at, 197, name, "#fff"));
    }
  });
  const arrow = shape("marker", { id: "arrow", viewBox: "0 0 6 6", refX: 4, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" });
  arrow.append(shape("path", { d: "M0 0 6 3 0 6z", fill: GREY }));
  svg.setAttribute("viewBox", "0 0 480 226");
  svg.replaceChildren(arrow, ...edges, ...nodes);
}

function draw() {
  const query = drawn - task.context - 1;
  const hidden = query >= 0 && phase !== "revealed";
  drawGraph(task.traces[drawn - 1], hidden);
  const first = Math.max(drawn - SHOWN_ROWS, 0);
  const cells = task.traces.slice(first, drawn).map((trace, index) => [`${first + index < task.context ? "Row" : "Query"} ${first + index + 1}`, ...task.columns.map((name) => short(trace[name][0]))]);
  if (hidden) cells.at(-1).splice(-1, 1, "?");
  fillTable(byId("mechanism-table"), ["", ...task.columns], cells).forEach((row, index) => row.classList.toggle("query", first + index >= task.context));

  const notes = query < 0 ? {} : {
    hidden: `The first ${task.context} rows are the context. The query's label is hidden.`,
    predicted: `From the context alone, the model gives y = 1 a chance of ${percent(task.chances[query][1])}.`,
    revealed: `It gave y = 1 a chance of ${percent(task.chances[query][1])}. The loss, minus the log of its chance for the true label, is ${task.losses[query].toFixed(3)}; a coin scores 0.693. Pretraining would now nudge the weights, and drop the table.`,
  };
  byId("mechanism-note").textContent = notes[phase] ?? "Each row is fresh noise, run through the same equations.";
  byId("mechanism-next").textContent = query < 0 ? "Draw the rest, and split" : { hidden: "Predict", predicted: "Reveal the label", revealed: "Next query" }[phase];
  byId("mechanism-next").disabled = drawn === task.traces.length && phase === "revealed";
  byId("mechanism-row").disabled = drawn >= task.context;
}

const update = updater("mechanism", async () => {
  [task, drawn, phase] = [await ask("mechanism", { seed }), 3, "hidden"];
  byId("mechanism-equations").replaceChildren(...task.nodes.map((node) => element("li", node.equation)));
  draw();
});
byId("mechanism-row").onclick = () => { if (task) { drawn += 1; draw(); } };
byId("mechanism-next").onclick = () => {
  if (!task) return;
  if (drawn <= task.context || phase === "revealed") [drawn, phase] = [Math.max(drawn, task.context) + 1, "hidden"];
  else phase = phase === "hidden" ? "predicted" : "revealed";
  draw();
};
byId("mechanism-new").onclick = () => { seed += 1; update(); };
whenNear("mechanism", update);
