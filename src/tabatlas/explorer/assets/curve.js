import { GREY, INK, ask, byId, frame, line, shape, updater, whenNear } from "./page.js";

let [seed, data] = [1, null];

function draw() {
  if (!data) return;
  const trees = Number(byId("curve-trees").value);
  const plot = (id, curve, colour, under) => {
    const at = frame(byId(id), [-1.04, 1.04], [-1.15, 1.15]);
    const along = (values) => values.map((y, index) => at([data.grid[index], y]));
    const dots = data.points.map(at).map(([cx, cy]) => shape("circle", { cx, cy, r: 3, fill: INK, opacity: 0.7 }));
    byId(id).replaceChildren(under(along), line(along(data.truth), GREY, { "stroke-dasharray": "4 5", "stroke-width": 1.5 }), ...dots, line(along(curve), colour));
  };
  plot("curve-boosted", data.stages[trees], PALETTE[1], (along) => line(along(data.stages[Math.max(trees - 1, 0)]), PALETTE[1], { opacity: 0.25 }));
  plot("curve-context", data.mean, PALETTE[0], (along) => shape("polygon", { points: [...along(data.band[0]), ...along(data.band[1]).reverse()].join(" "), fill: PALETTE[0], opacity: 0.15 }));
  byId("curve-count").value = data.points.length;
  byId("curve-boosted-note").textContent = `Boosting, after ${trees} ${trees === 1 ? "tree" : "trees"}: ${data.errors[trees].toFixed(3)} from the dashed truth. The pale line is one tree earlier.`;
  byId("curve-context-note").textContent = `In context, with its 80% interval: ${data.errors.at(-1).toFixed(3)} from the truth. The same weights for every table (${data.weights}).`;
}

const update = updater("curve", async () => {
  data = await ask("curve", { seed, rows: Number(byId("curve-rows").value) });
  draw();
});
byId("curve-trees").oninput = draw;
byId("curve-add").onclick = () => { byId("curve-trees").stepUp(); draw(); };
byId("curve-rows").oninput = update;
byId("curve-new").onclick = () => { seed += 1; update(); };
whenNear("curve", update);
