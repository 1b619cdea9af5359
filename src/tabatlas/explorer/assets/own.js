import { ask, byId, fillTable, percent, updater, whenNear } from "./page.js";

const amount = (value) => value.toLocaleString("en", Math.abs(value) < 1e4 ? { maximumSignificantDigits: 5 } : { maximumFractionDigits: 0 });

const predict = updater("own", async () => {
  byId("own-answer").style.opacity = 0.3; // An answer to an earlier row must not pass for this one's.
  const answer = await ask("model/predict", { cells: [...byId("own-form").querySelectorAll("input")].map((input) => input.value) });
  const { classes, attended } = answer;
  const detail = classes ? classes.map(([label, chance]) => `${label}: ${percent(chance)}`).join(" · ") : `90% interval: ${answer.interval.map(amount).join(" to ")}`;
  Object.assign(byId("own-answer"), { textContent: classes ? classes[0][0] : amount(answer.prediction) }).style.opacity = 1;
  byId("own-detail").textContent = detail + (answer.unseen.length ? `. Not seen at fit: the value of ${answer.unseen.join(", ")}.` : "");
  const members = answer.members.map(([name, weight, value]) => [name, percent(weight), classes ? percent(value) : amount(value)]);
  fillTable(byId("own-members"), ["Learner", "Share", classes ? `Chance of ${classes[0][0]}` : "Prediction"], members);
  byId("own-attended").hidden = !attended;
  if (!attended) return;
  const rows = attended.cells.map((cells, row) => [percent(attended.shares[row]), ...cells, attended.targets[row]]);
  fillTable(byId("own-attended").querySelector("table"), ["Attention", ...attended.columns, "Target"], rows);
});

whenNear("own", updater("own", async () => {
  const { verdict, columns } = await ask("model");
  byId("own-verdict").textContent = verdict;
  byId("own-form").replaceChildren(...columns.map(({ name, value, choices }, index) => {
    const [label, input, list] = [element("label", name), element("input", ""), element("datalist", "")];
    list.id = `own-choices-${index}`;
    list.append(...choices.map((choice) => element("option", choice)));
    Object.assign(input, { value, maxLength: 2000 }).setAttribute("list", list.id);
    label.append(input, list);
    return label;
  }));
  byId("own-form").onchange = predict;
  byId("own-form").onsubmit = (event) => event.preventDefault();
  await predict();
  const maps = await ask("model/maps");
  byId("own-maps").hidden = !maps.length;
  if (maps.length) showMaps(maps);
}));
