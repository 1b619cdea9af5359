import { GREY, ask, byId, frame, line, mark, shape, updater, whenNear } from "./page.js";

const NAMES = { integer: "integer code", "one-hot": "one-hot", embedding: "embedding" };
const slider = byId("shops-frame");
let [seed, data, timer] = [0, null, null];

function draw() {
  if (!data) return;
  const step = data.errors.embedding[slider.value][0];
  const place = frame(byId("shops-map"), [-1.25, 1.25], [-1.12, 1.12]);
  [...byId("shops-map").children].forEach((shop, index) => {
    shop.style.transform = `translate(${place(data.frames[slider.value][index]).map((value) => `${value}px`)}) scale(5)`;
  });

  const last = data.errors.embedding.at(-1)[0];
  const top = Math.max(...Object.values(data.errors).flat().map(([, error]) => error));
  const at = frame(byId("shops-errors"), [-0.11 * last, 1.04 * last], [-0.1 * top, 1.08 * top]);
  const text = ([x, y], words, anchor, colour = "") => shape("text", { x, y, "text-anchor": anchor, style: colour && `fill: ${colour}; font-weight: 700` }, words);
  const ticks = Array.from({ length: Math.floor(top / 100) + 1 }, (_, index) => 100 * index);
  const parts = ticks.flatMap((tick) => [line([at([0, tick]), at([last, tick])], "#eef1f4", { "stroke-width": 1 }), text(at([-0.015 * last, tick - 4]), tick, "end")]);
  parts.push(line([at([0, data.noise]), at([last, data.noise])], GREY, { "stroke-dasharray": "4 5", "stroke-width": 1.5 }), text(at([last, -0.065 * top]), `step ${last}`, "end"));
  Object.entries(NAMES).forEach(([key, name], index) => {
    const soFar = data.errors[key].filter(([when]) => when <= step);
    parts.push(line(soFar.map(at), PALETTE[2 - index]), text([468, 130 + 18 * index], `${name}: ${soFar.at(-1)[1].toFixed(0)}`, "end", PALETTE[2 - index]));
  });
  byId("shops-errors").replaceChildren(...parts);
  byId("shops-step").value = `step ${step}`;
}

function play() {
  clearInterval(timer);
  slider.value = 0;
  draw();
  timer = setInterval(() => {
    slider.stepUp();
    draw();
    if (slider.value === slider.max) clearInterval(timer);
  }, 260);
}

const update = updater("shops", async () => {
  data = await ask("shops", { seed });
  slider.max = data.frames.length - 1;
  slider.value = slider.max;
  byId("shops-map").replaceChildren(...data.clusters.map((cluster) => mark(cluster, [240, 160], 5)));
  byId("shops-note").textContent = `Held-out error (rmse) of the same network, fed the shop in three ways. The dashed line, at ${data.noise}, is pure noise. One-hot needs 150 inputs for what the embedding does with 2.`;
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) draw();
  else play();
});
slider.oninput = () => { clearInterval(timer); draw(); };
byId("shops-play").onclick = play;
byId("shops-new").onclick = () => { seed += 1; update(); };
whenNear("shops", update);
