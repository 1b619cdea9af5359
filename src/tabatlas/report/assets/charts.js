// The report's charts. Users' text reaches the page only through textContent.
const facts = JSON.parse(document.getElementById("facts").textContent);
const PALETTE = ["#0b63a8", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]; // After Okabe and Ito.
const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function makeChart(id) {
  const box = document.getElementById(id);
  const chart = echarts.init(box);
  new ResizeObserver(() => chart.resize()).observe(box);
  return chart;
}

// Series beside the diagonal from `low` to `high`, on two equal axes.
function drawSquare(id, [xName, yName], [low, high], series, legend = false) {
  const ends = { showMinLabel: low === 0, showMaxLabel: high === 1, hideOverlap: true };
  const axis = (name) => ({
    name, min: low, max: high, nameLocation: "middle", nameGap: 28,
    axisLabel: ends, axisLine: { onZero: false }, splitLine: { lineStyle: { color: "#eef1f4" } },
  });
  const diagonal = { type: "line", data: [[low, low], [high, high]], symbol: "none", lineStyle: { color: "#9aa5b1", type: "dashed", width: 1 } };
  makeChart(id).setOption({
    animation: false,
    color: PALETTE,
    grid: { left: 50, right: 14, top: legend ? 36 : 10, bottom: 44 },
    legend: { show: legend, top: 0, type: "scroll" },
    xAxis: axis(xName),
    yAxis: axis(yName),
    series: [...series, diagonal],
  });
}

if (facts.scatter) {
  const values = facts.scatter.flat();
  const points = { type: "scatter", data: facts.scatter, symbolSize: 4, itemStyle: { opacity: 0.4 }, silent: true };
  drawSquare("scatter", ["Predicted", "Actual"], [Math.min(...values), Math.max(...values)], [points]);
} else {
  const curves = facts.roc.map(({ name, points }) => ({ type: "line", name, data: points, showSymbol: false }));
  drawSquare("roc", ["False positive rate", "True positive rate"], [0, 1], curves, curves.length > 1);
  drawSquare("calibration", ["Stated probability", "Observed share"], [0, 1], [{ type: "line", data: facts.calibration.points, symbolSize: 7 }]);
}
