// The page is whole without this. Its text comes from logs, so it only ever enters as a text node.
"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const tip = document.getElementById("tip");
const UNITS = 1000;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const cursor = svg("line", { y1: 0, y2: "100%", stroke: "currentColor" });

function hideReadings() {
  tip.hidden = true;
  cursor.remove();
}

function showReadings(event) {
  const chart = event.target.closest(".chart");
  if (!chart) return hideReadings();
  const [names, places] = JSON.parse(chart.dataset.tips);
  const plot = chart.querySelector(".plot");
  const left = chart.getBoundingClientRect().left + plot.x.baseVal.value;
  const pointer = (UNITS * (event.clientX - left)) / plot.width.baseVal.value;
  const [at, place, readings] = places.reduce((a, b) => (Math.abs(a[0] - pointer) <= Math.abs(b[0] - pointer) ? a : b));
  for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${(100 * at) / UNITS}%`);
  if (cursor.parentNode !== plot) plot.append(cursor);
  const lines = readings.flatMap((reading, line) => (reading ? [`${names[line]}: ${reading}`] : []));
  tip.textContent = [`${place}, ${chart.ariaLabel.replace(/ by .*/, "")}`, ...lines].join("\n");
  tip.hidden = false;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(0, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8))}px`;
}

// The title, the open charts and the legend, in the light colours that their attributes hold.
function asPicture(card) {
  const [width, margin, lineHeight] = [760, 12, 18];
  const picture = svg("svg", { "font-family": "sans-serif", "font-size": 12, fill: "#1b2028" },
    svg("rect", { width: "100%", height: "100%", fill: "#fff" }));
  let y = margin;
  const write = (text, x, more) => picture.append(svg("text", { x, y: (y += lineHeight) - 5, ...more }, text));
  write(card.querySelector(".title").textContent.trim(), margin, { "font-weight": "bold" });
  for (const chart of all(".chart", card).filter((chart) => !chart.closest("details:not([open])"))) {
    const copy = chart.cloneNode(true);
    copy.removeAttribute("data-tips");
    for (const [name, value] of Object.entries({ x: margin, y: y + 4, width: width - 2 * margin })) copy.setAttribute(name, value);
    picture.append(copy);
    y += chart.height.baseVal.value + 4;
  }
  for (const key of all(".legend span", card)) {
    const symbol = key.querySelector("svg")?.cloneNode(true);
    if (symbol) picture.append(svg("g", { transform: `translate(${margin} ${y + 4})` }, symbol));
    write(key.textContent, margin + 16);
  }
  for (const note of all(".notes li", card)) write(note.textContent, margin);
  for (const [name, value] of Object.entries({ width, height: y + margin })) picture.setAttribute(name, value);
  return new XMLSerializer().serializeToString(picture);
}

function save(card) {
  hideReadings();
  const link = document.createElement("a");
  link.download = `${card.querySelector(".title").textContent.trim().replace(/\W+/g, "-").slice(0, 80)}.svg`;
  link.href = `data:image/svg+xml,${encodeURIComponent(asPicture(card))}`;
  link.click();
}

const filtered = [
  ...all(".cards .card").map((node) => [node, node.dataset.verdict, node.querySelector(".title").textContent]),
  ...all(".map tbody tr").map((node) => [node, node.dataset.verdict, node.querySelector(".name").title]),
  ...all(".tile").map((node) => [node, node.classList[2], node.textContent]),
  ...all(".failure").map((node) => [node, "regressed", node.firstElementChild.textContent]),
];

function applyFilter() {
  const words = document.getElementById("filter").value.toLowerCase().split(/[\s,]+/);
  const wanted = document.getElementById("show").value;
  // A number stands for itself, so that "8 nodes" doesn't find 128.
  const has = (text, word) => (/^\d+$/.test(word) ? text.split(/\D+/).includes(word) : text.includes(word));
  for (const [node, verdict, text] of filtered) {
    node.hidden = !(words.every((word) => has(text.toLowerCase(), word)) && (!wanted || verdict === wanted));
  }
}

function switchTheme() {
  const { style } = document.documentElement;
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  style.colorScheme = style.colorScheme ? "" : other;
}

for (const legend of all(".legend")) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Save as SVG" });
  button.addEventListener("click", () => save(legend.closest(".card")));
  legend.append(button);
}
// On a narrow screen, the sizes that changed would be out of sight.
const firstChange = document.querySelector(".map .regressed, .map .improved");
if (firstChange) firstChange.closest(".map").scrollLeft = firstChange.offsetLeft - innerWidth / 2;
document.body.addEventListener("pointermove", showReadings);
document.body.addEventListener("pointerleave", hideReadings);
document.getElementById("theme").addEventListener("click", switchTheme);
document.querySelector(".controls").addEventListener("input", applyFilter);
document.querySelector(".controls").hidden = false;
