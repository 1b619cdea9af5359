import { ask, byId, fillTable, paint, percent, updater, whenNear } from "./page.js";

const CONTROLS = ["row", "context", "view", "block", "head"];

function heatmap(rows, height, description) {
  const sizes = rows.flat().map(Math.abs).sort((a, b) => a - b);
  const reach = sizes[Math.floor(0.98 * sizes.length)] || 1;
  const canvas = paint(element("canvas", "", "heatmap"), rows.map((row) => row.map((value) => value / reach)));
  Object.assign(canvas, { role: "img", ariaLabel: description }).style.height = `${height}px`;
  return canvas;
}

function offer(id, labels, chosen) {
  byId(id).replaceChildren(...labels.map((label, value) => Object.assign(element("option", label), { value })));
  byId(id).value = Math.min(chosen, labels.length - 1);
}

function drawAttention({ matrix, askers, sources, classes }) {
  const parts = [heatmap(matrix.map((row) => row.map((value) => -value)), matrix.length > 1 ? 200 : 90, "Attention weights")];
  if (classes) {
    const strip = element("div", "");
    const stops = classes.map((code, row) => `${PALETTE[code]} 0 ${(100 * (row + 1)) / classes.length}%`);
    Object.assign(strip.style, { height: "8px", marginTop: "3px", background: `linear-gradient(to right, ${stops})` });
    parts.push(strip);
  }
  byId("inside-attention").replaceChildren(...parts);
  byId("inside-axes").textContent = `Down: ${askers}. Across: ${sources}. Darker is more attention; the most is ${percent(Math.max(...matrix.flat()))}.`;
}

const update = updater("inside", async () => {
  // Until the blocks are known, a large number asks for the last.
  const asked = Object.fromEntries(CONTROLS.map((name) => [name, Number(byId(`inside-${name}`).value || (name === "block" ? 999 : 0))]));
  const data = await ask("inside", asked);
  offer("inside-block", data.blocks, data.block);
  offer("inside-head", Array.from({ length: data.heads }, (_, head) => head + 1), asked.head);
  Object.assign(byId("inside-caution"), { textContent: data.caution, hidden: !data.caution });
  byId("inside-scaling").textContent = `Each value is measured against the context's mean and spread${data.power ? ", and in this view its skew is taken out" : ""}.`;
  fillTable(byId("inside-cells"), ["", ...data.names], [["cm", ...data.raw.map((value) => value.toFixed(1))], ["scaled", ...data.scaled.map((value) => value.toFixed(2))]]);
  for (const name of ["cells", "columns", "rows", "in-context"]) {
    const { shape, values } = data.stages[name];
    const groups = name === "cells" ? `. Groups: ${data.groups.map((group) => `(${group.map((at) => data.scaled[at].toFixed(2)).join(", ")})`).join(" ")}` : "";
    byId(`stage-${name}`).replaceChildren(heatmap(values, values.length > 1 ? 56 : 22, `The flower after the stage ${name}`), element("p", `Shape ${shape.join(" × ")}${groups}`));
  }
  fillTable(byId("inside-logits"), ["", ...data.species], [["score", ...data.logits.map((value) => value.toFixed(2))]]);
  const lines = [...data.views.map((chances, view) => [`View ${view + 1}`, chances]), ["Ensemble", data.ensemble]];
  const rows = fillTable(byId("inside-views"), ["", ...data.species], lines.map(([name, chances]) => [name, ...chances.map(percent)]));
  rows.at(-1).className = "chosen";
  rows[asked.view].className = "query";
  [...byId("inside-views").querySelectorAll("thead th")].slice(1).forEach((cell, code) => { cell.style.borderBottom = `4px solid ${PALETTE[code]}`; });
  byId("inside-truth").textContent = `The flower is a ${data.species[data.truth]}. The ensemble averages the scores, not the probabilities (${data.weights}).`;
  drawAttention(data.attention);
});
for (const name of CONTROLS) byId(`inside-${name}`).onchange = update;
whenNear("inside", update);
