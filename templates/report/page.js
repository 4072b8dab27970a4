// Draws the report's figures. Their text comes from logs, so it only ever enters as a text node.
"use strict";
const { heat, sections } = JSON.parse(document.getElementById("figures").textContent);
const tip = document.getElementById("tip");
const SYMBOLS = ["\u25CF", "\u25A0", "\u25C6", "\u271A", "\u25AC"];
const SIGNS = { regressed: "\u25BC", improved: "\u25B2" };
const COLOURS = 6;

function fill(node, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, ...rest) => fill(document.createElement(tag), ...rest);
const svg = (tag, ...rest) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);
const figure = (value) => String(Number(value.toPrecision(4)));
const colour = (line) => `color: var(--s${line.style % COLOURS})`;

function scaled(value, step, units) {
  const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log(value) / Math.log(step) + 1e-9)));
  return figure(value / step ** power) + units[power];
}
const bytes = (size) => scaled(size, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const briefBytes = (size) => scaled(size, 1024, ["", "K", "M", "G", "T"]);
const briefFigure = (value) => (value < 1e4 ? figure(value) : scaled(value, 1000, ["", "k", "M", "G"]));

function showTip(event, lines) {
  tip.textContent = lines.join("\n");
  tip.hidden = false;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(0, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8))}px`;
}
const hideTip = () => { tip.hidden = true; };

const extent = (values) => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
const sequence = (first, last) => Array.from({ length: Math.max(0, last - first + 1) }, (_, at) => first + at);

function evenTicks(low, high) {
  const rough = (high - low) / 5;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => decade * factor >= rough);
  return sequence(Math.ceil(low / step), Math.floor(high / step)).map((at) => at * step);
}

// Decades; with 2 and 5 between them where there are few; and even steps within one.
function logTicks(low, high) {
  const decades = sequence(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high)));
  const inside = (factors) => decades.flatMap((power) => factors.map((factor) => factor * 10 ** power)).filter((tick) => tick >= low && tick <= high);
  const [coarse, fine] = [inside([1]), inside([1, 2, 5])];
  if (coarse.length >= 3) return coarse.filter((_, at) => at % Math.ceil(coarse.length / 7) === 0);
  return fine.length >= 3 ? fine : evenTicks(low, high);
}

function valueScale(chart, bottom, top) {
  const values = chart.lines.flatMap((line) => line.points.flatMap((point) => point.slice(2)));
  const [least, most] = extent(values.concat(chart.rules.map(([level]) => level)));
  const [low, high] = chart.is_linear ? [0, most * 1.12] : [least / 1.1, most * 1.1 * (most / least) ** 0.05];
  const bend = chart.is_linear ? (value) => value : Math.log;
  const at = (value) => bottom + ((top - bottom) * (bend(value) - bend(low))) / (bend(high) - bend(low));
  return { at, ticks: (chart.is_linear ? evenTicks : logTicks)(low, high) };
}

function placeScale(chart, left, right) {
  const places = [...new Set(chart.lines.flatMap((line) => line.points.map((point) => point[0])))];
  const isNamed = chart.axis === "names";
  const bend = isNamed ? (place) => place : Math.log2;
  const [first, last] = isNamed ? [0, chart.names.length - 1] : extent(places.map(bend));
  const margin = isNamed || first === last ? 0.5 : Math.min(0.5, (last - first) / 12);
  const unit = (right - left) / (last - first + 2 * margin);
  const at = (place) => left + (bend(place) - first + margin) * unit;
  const every = [1, 2, 5, 10, 20, 50, 100].find((step) => step * unit >= 34) ?? 1000;
  const scale = { at, places, half: margin * unit };
  if (["ranks", "nodes"].includes(chart.axis)) return { ...scale, ticks: places, tick: String, name: (count) => `${chart.axis}: ${count}`, title: chart.axis };
  if (isNamed) {
    const room = Math.floor((unit * every) / 6.5);
    const fits = chart.names.every((name) => name.length <= room);
    const tick = (place) => (fits ? chart.names[place] : chart.lines.length > 1 ? `\u2026${chart.names[place].slice(1 - room)}` : String(place + 1));
    return { ...scale, ticks: sequence(0, last).filter((place) => place % every === 0), tick, name: (place) => chart.names[place], title: "" };
  }
  const powers = sequence(Math.ceil(first - 0.01), Math.floor(last + 0.01)).filter((power) => power % every === 0);
  const ticks = powers.length > 1 ? powers.map((power) => 2 ** power) : extent(places);
  return { ...scale, ticks, tick: briefBytes, name: bytes, title: "size (bytes)" };
}

function symbol(style, x, y, r) {
  return [
    `M${x - r},${y}a${r},${r} 0 1,0 ${2 * r},0a${r},${r} 0 1,0 ${-2 * r},0`,
    `M${x - r},${y - r}h${2 * r}v${2 * r}h${-2 * r}z`,
    `M${x},${y - 1.4 * r}l${1.4 * r},${1.4 * r}l${-1.4 * r},${1.4 * r}l${-1.4 * r},${-1.4 * r}z`,
    `M${x - 1.5 * r},${y - 0.8}h${3 * r}v1.6h${-3 * r}zM${x - 0.8},${y - 1.5 * r}h1.6v${3 * r}h-1.6z`,
    `M${x - 1.6 * r},${y - 1.2}h${3.2 * r}v2.4h${-3.2 * r}z`,
  ][style % SYMBOLS.length];
}

function drawLine(line, x, y) {
  const trace = (points, column) => points.map((point) => `${x.at(point[0]).toFixed(1)},${y.at(point[column]).toFixed(1)}`).join("L");
  if (line.is_ideal) return svg("g", { style: colour(line) }, svg("path", { class: "line ideal", d: `M${trace(line.points, 1)}` }));
  const isAlone = line.points.length === 1;
  const dots = line.points.length > 64 ? [] : line.points.map((point) => symbol(line.style, x.at(point[0]), y.at(point[1]), isAlone ? 4 : 2.2));
  return svg("g", { style: colour(line) },
    svg("path", { class: isAlone ? "band bar" : "band", d: `M${trace(line.points, 2)}L${trace([...line.points].reverse(), 3)}z` }),
    svg("path", { class: "line", d: `M${trace(line.points, 1)}` }),
    svg("path", { class: "dots", d: dots.join("") }));
}

function drawChart(chart, width, height) {
  const [left, right, top, bottom] = [44, width - 8, 20, height - 32];
  const [x, y] = [placeScale(chart, left, right), valueScale(chart, bottom, top)];
  const label = (text, x, y, anchor, more) => svg("text", { x, y, "text-anchor": anchor, ...more }, text);
  const across = (value, kind) => svg("line", { class: kind, x1: left, x2: right, y1: y.at(value), y2: y.at(value) });
  const down = (at, kind) => svg("line", { class: kind, x1: at, x2: at, y1: top, y2: bottom });
  const plot = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": chart.label },
    label(chart.label, 0, 11, "start"), label(x.title, (left + right) / 2, height - 3, "middle"));
  for (const tick of y.ticks) plot.append(across(tick, "grid"), label(briefFigure(tick), left - 5, y.at(tick) + 4, "end", { class: "y" }));
  for (const tick of x.ticks) plot.append(down(x.at(tick), "grid"), label(x.tick(tick), x.at(tick), bottom + 14, "middle", { class: "x" }));
  for (const [first, last, verdict] of chart.marks) {
    const [from, to] = [x.at(first) - x.half, x.at(last) + x.half];
    plot.append(svg("rect", { class: `mark ${verdict}`, x: from, width: to - from, y: top, height: bottom - top }),
      label(SIGNS[verdict], (from + to) / 2, bottom - 4, "middle", { class: `sign ${verdict}` }));
  }
  // From the top down. A name with no room above its line goes below the lines that are in its way.
  const heights = chart.rules.map(([level]) => y.at(level)).reverse();
  let nameAt = -Infinity;
  for (const [level, name] of [...chart.rules].reverse()) {
    nameAt = Math.max(y.at(level) - 4, nameAt + 12);
    for (const height of heights) if (height > nameAt - 11 && height < nameAt + 3) nameAt = height + 12;
    plot.append(across(level, "level"), label(name, left + 4, nameAt, "start"));
  }
  const cursor = fill(down(0, "cursor"), { visibility: "hidden" });
  plot.append(...chart.lines.filter((line) => line.points.length).map((line) => drawLine(line, x, y)), cursor);
  plot.addEventListener("pointermove", (event) => {
    const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(plot.getScreenCTM().inverse()).x;
    const place = x.places.reduce((a, b) => (Math.abs(x.at(a) - pointer) <= Math.abs(x.at(b) - pointer) ? a : b));
    fill(cursor, { x1: x.at(place), x2: x.at(place), visibility: "visible" });
    const readings = chart.lines.flatMap((line) => line.points.filter((point) => point[0] === place).map(([, median, least, most]) =>
      `${line.name}${line.is_ideal ? ", ideal" : ""}: ${figure(median)}${least < most ? ` (${figure(least)} to ${figure(most)})` : ""}`));
    showTip(event, [`${x.name(place)}, ${chart.label}`, ...readings]);
  });
  plot.addEventListener("pointerleave", () => { hideTip(); fill(cursor, { visibility: "hidden" }); });
  return plot;
}

// Hundreds of cards and rows stay empty until they are nearly in view.
const undrawn = new Map();
const observer = new IntersectionObserver((entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => drawNow(entry.target)), { rootMargin: "400px" });
function drawLater(node, draw) {
  undrawn.set(node, draw);
  observer.observe(node);
}
function drawNow(node) {
  undrawn.get(node)?.();
  undrawn.delete(node);
  observer.unobserve(node);
}
addEventListener("beforeprint", () => [...undrawn.keys()].forEach(drawNow));

const filtered = [];
function filterBy(node, verdict, text) {
  filtered.push({ node, verdict, text: text.toLowerCase() });
  return node;
}

function addCard(grid, card) {
  const charts = html("div", { class: "charts" });
  const lines = new Map(card.charts.flatMap((chart) => chart.lines).map((line) => [line.name, line]));
  const legend = [...lines.values()].map((line) => html("span", { style: colour(line) }, `${SYMBOLS[line.style % SYMBOLS.length]} ${line.name}`));
  if (card.charts.some((chart) => chart.lines.some((line) => line.is_ideal))) legend.push(html("span", { class: "quiet" }, "- - ideal"));
  const badge = card.verdict ? html("span", { class: `badge ${card.verdict}` }, card.verdict) : "";
  const node = html("article", { class: "card", ...(card.id && { id: card.id }) },
    html("h3", {}, badge, `${card.title} `, html("span", { class: "quiet" }, card.subtitle)),
    charts, html("p", { class: "legend" }, ...legend),
    html("ul", { class: "notes" }, ...card.notes.map((note) => html("li", {}, note))));
  grid.append(filterBy(node, card.verdict, `${card.title} ${card.subtitle}`));
  drawLater(node, () => {
    const width = Math.max(200, (node.clientWidth - 32) / card.charts.length - 4);
    charts.append(...card.charts.map((chart) => drawChart(chart, width, 230)));
  });
}

function heatCell(row, column) {
  if (!(column in row.cells)) return html("i");
  const [size, change, range] = row.cells[column];
  const [verdict, words] = row.ranges[range];
  const depth = verdict in SIGNS ? `--depth: ${Math.min(70, 22 + 110 * Math.abs(Math.log1p(change / 100)))}%` : "";
  const cell = html("i", { class: `cell ${verdict}`, style: depth });
  const own = `${size === null ? "" : `${bytes(size)}: `}${change > 0 ? "+" : ""}${change}%`;
  cell.addEventListener("pointermove", (event) => showTip(event, [`${row.title} ${row.subtitle}`, own, `${verdict}: ${words}`]));
  return cell;
}

function addHeatMap(map) {
  map.style.setProperty("--columns", heat.columns.length);
  map.addEventListener("pointerout", hideTip);
  const heading = (column) => (column < 0 ? "none" : heat.columns.length > 24 && column % 2 ? "" : briefBytes(2 ** column));
  map.append(html("div", { class: "row head" }, html("span"), ...heat.columns.map((column) => html("span", {}, heading(column)))));
  for (const row of heat.rows) {
    const title = `${row.title} ${row.subtitle}`;
    const name = html("a", { class: "name", href: `#${row.card}`, title }, `${row.title.replace(/[\w/-]+\//, "")} `, html("span", { class: "quiet" }, row.subtitle));
    const node = html("div", { class: "row" }, name);
    map.append(filterBy(node, row.verdict, title));
    drawLater(node, () => node.append(...heat.columns.map((column) => heatCell(row, column))));
  }
}

function applyFilter() {
  const words = document.getElementById("filter").value.toLowerCase().split(/[\s,]+/);
  const wanted = document.getElementById("show").value;
  // A number stands for itself, so that "8 nodes" doesn't find 128.
  const has = (text, word) => (/^\d+$/.test(word) ? text.split(/\D+/).includes(word) : text.includes(word));
  for (const { node, verdict, text } of filtered) {
    node.hidden = !(words.every((word) => has(text, word)) && (!wanted || verdict === wanted));
  }
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const followSystem = () => document.documentElement.classList.toggle("dark", prefersDark.matches);
followSystem();
prefersDark.addEventListener("change", followSystem);
document.getElementById("theme").addEventListener("click", () => document.documentElement.classList.toggle("dark"));

if (heat.rows.length) addHeatMap(document.querySelector("#heat .map"));
for (const [name, cards] of Object.entries(sections)) cards.forEach((card) => addCard(document.querySelector(`#${name} .cards`), card));
document.querySelectorAll(".tile").forEach((node) => filterBy(node, node.classList[2], node.textContent));
document.querySelectorAll(".failure").forEach((node) => filterBy(node, "regressed", node.firstElementChild.textContent));
document.querySelector(".controls").hidden = false;
document.querySelector(".controls").addEventListener("input", applyFilter);
