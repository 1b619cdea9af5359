// What the report and the explorer share. Users' text reaches a page only through textContent.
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
