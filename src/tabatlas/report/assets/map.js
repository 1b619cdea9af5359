// The interactive map of one category column at a time, with search and neighbours.
const RAMP = ["#2166ac", "#4393c3", "#86b9d8", "#b9bec4", "#eda384", "#d6604d", "#b2182b"];
const NEIGHBOURS = 8;
const LABELLED = 20; // With more levels than this, names would cover one another.
const part = (name) => document.getElementById(`map-${name}`);
const signed = (value) => (value > 0 ? "+" : "") + figure(value);

function nearest(map, level) {
  const origin = map.vectors[level];
  return map.vectors
    .map((vector, other) => ({ other, distance: Math.hypot(...vector.map((value, axis) => value - origin[axis])) }))
    .filter(({ other }) => other !== level)
    .sort((a, b) => a.distance - b.distance)
    .slice(0, NEIGHBOURS);
}

// Each axis fills the picture, but the second is stretched at most eightfold: beyond that it shows only noise.
function extents(map) {
  const ranges = [0, 1].map((axis) => map.vectors.reduce(([low, high], v) => [Math.min(low, v[axis]), Math.max(high, v[axis])], [0, 0]));
  const widest = Math.max(...ranges.map(([low, high]) => high - low)) || 1;
  return ranges.map(([low, high]) => {
    const span = 1.3 * Math.max(high - low, widest / 8);
    return { show: false, min: (low + high - span) / 2, max: (low + high + span) / 2 };
  });
}

function showMap(chart, map) {
  const sizes = map.effects.map(Math.abs).sort((a, b) => a - b);
  const reach = sizes[Math.floor(0.97 * sizes.length)] || 1;
  const shade = (effect) => Math.round(((Math.max(-1, Math.min(1, effect / reach)) + 1) / 2) * (RAMP.length - 1));
  // One series for each colour lets the chart draw thousands of points as a single shape.
  const groups = RAMP.map(() => []);
  map.effects.forEach((effect, level) => groups[shade(effect)].push(level));
  const point = (level) => map.vectors[level].slice(0, 2);
  const levelOf = ({ seriesIndex, dataIndex }) => groups[seriesIndex][dataIndex];
  const names = (levelAt, show) => ({ show, position: "top", color: "#1c2530", width: 130, overflow: "truncate", formatter: (at) => map.labels[levelAt(at)] });
  const [xAxis, yAxis] = extents(map);

  chart.setOption({
    animation: false,
    grid: { left: 0, right: 0, top: 0, bottom: 0 },
    xAxis,
    yAxis,
    dataZoom: ["xAxisIndex", "yAxisIndex"].map((axis) => ({ type: "inside", [axis]: 0, filterMode: "none", zoomOnMouseWheel: "ctrl" })),
    tooltip: { confine: true, formatter: (at) => element("span", `${map.labels[levelOf(at)]}: ${signed(map.effects[levelOf(at)])}`) },
    series: [
      ...groups.map((levels, index) => ({
        type: "scatter", data: levels.map(point), large: true, largeThreshold: 300, progressive: 0,
        symbolSize: Math.max(3, 14 - 2.6 * Math.log10(map.labels.length)),
        itemStyle: { color: RAMP[index], opacity: 0.85 },
        label: names(levelOf, map.labels.length <= LABELLED),
      })),
      { type: "scatter", data: [[0, 0]], silent: true, z: 3, symbolSize: 13, itemStyle: { color: "#1c2530", opacity: 1 }, symbol: "path://M4.3 0h1.4v4.3H10v1.4H5.7V10H4.3V5.7H0V4.3h4.3z" },
      { id: "chosen", type: "scatter", silent: true, z: 4 },
    ],
  }, true);

  function choose(level) {
    const found = nearest(map, level);
    part("chosen").textContent = map.labels[level];
    part("about").textContent = `${map.rows[level].toLocaleString("en")} rows. Changes ${map.unit} by ${signed(map.effects[level])} on average.`;
    part("neighbours").replaceChildren(...found.map(({ other, distance }) => {
      const [row, name, button] = [element("tr", ""), element("td", ""), element("button", map.labels[other])];
      button.onclick = () => { choose(other); part("neighbours").querySelector("button").focus(); };
      name.append(button);
      row.append(name, element("td", distance.toFixed(3), "number"), element("td", map.rows[other].toLocaleString("en"), "number"));
      return row;
    }));
    const ring = (index, symbolSize, borderWidth) => ({ value: point(index), symbolSize, itemStyle: { color: "transparent", borderColor: "#1c2530", borderWidth, opacity: 1 } });
    const label = { ...names(() => level, map.labels.length > LABELLED), fontWeight: "bold", textBorderColor: "#fff", textBorderWidth: 3 };
    chart.setOption({ series: [{ id: "chosen", data: [...found.map(({ other }) => ring(other, 12, 0.7)), { ...ring(level, 18, 2), label }] }] });
  }

  const folded = map.labels.map((label) => label.toLowerCase());
  part("search").value = "";
  part("search").oninput = ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    const matches = folded.flatMap((label, level) => (label.includes(wanted) ? [level] : []));
    part("matches").replaceChildren(...matches.slice(0, 20).map((level) => element("option", map.labels[level])));
    if (matches.length) return choose(folded.includes(wanted) ? folded.indexOf(wanted) : matches[0]);
    part("chosen").textContent = "No such level";
    part("about").textContent = map.rare ? `Levels with fewer than ${map.leastRows} rows are not on this page.` : "";
    part("neighbours").replaceChildren();
  };
  chart.off("click");
  chart.on("click", (at) => choose(levelOf(at)));
  part("low").textContent = signed(-reach);
  part("high").textContent = signed(reach);
  const shown = map.labels.length < map.levels ? `The commonest ${map.labels.length.toLocaleString("en")} of ` : "";
  const rare = map.rare ? `The map leaves out ${map.rare.toLocaleString("en")} with fewer than ${map.leastRows} rows. ` : "";
  part("caption").textContent = `${shown}${map.levels.toLocaleString("en")} levels, coloured by their effect on ${map.unit}. ${rare}`
    + `${figure(100 * map.unseen)}% of held-out rows had an unseen level. Click a point; hold Ctrl and scroll, or pinch, to zoom.`;
  choose(0);
}

function showMaps(maps) {
  const chart = makeChart("map");
  part("ramp").style.background = `linear-gradient(to right, ${RAMP})`;
  part("column").append(...maps.map((map) => element("option", map.column)));
  part("column").onchange = ({ target }) => showMap(chart, maps[target.selectedIndex]);
  showMap(chart, maps[0]);
}
