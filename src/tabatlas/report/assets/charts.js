// The report's charts.
const facts = JSON.parse(document.getElementById("facts").textContent);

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
  const values = facts.scatter.length ? facts.scatter.flat() : [0, 1];
  const points = { type: "scatter", data: facts.scatter, symbolSize: 4, itemStyle: { opacity: 0.4 }, silent: true };
  drawSquare("scatter", ["Predicted", "Actual"], [Math.min(...values), Math.max(...values)], [points]);
} else {
  const curves = facts.roc.map(({ name, points }) => ({ type: "line", name, data: points, showSymbol: false }));
  drawSquare("roc", ["False positive rate", "True positive rate"], [0, 1], curves, curves.length > 1);
  drawSquare("calibration", ["Stated probability", "Observed share"], [0, 1], [{ type: "line", data: facts.calibration.points, symbolSize: 7 }]);
}
if (facts.maps.length) showMaps(facts.maps);
