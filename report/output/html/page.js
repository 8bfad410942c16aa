/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names are users' text, so they reach the page only through textContent and fillText. */
"use strict";

const ROW = 18;
const TABLE_STEP = 200;
const ACTIVITY_BARS = 200;
const ROOT = 0;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const state = { zoom: ROOT, cursor: ROOT, hover: -1, chosen: -1, matches: null,
  listing: "source", preferred: "source", sort: data.times ? "change" : "self", descending: true,
  shown: TABLE_STEP };

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

const count = (n) => n.toLocaleString("en");
/* A profile of waits is in microseconds. */
const unit = data.timed ? "seconds" : "samples";
const amount = (n) => data.timed ? (n / 1e6).toFixed(3) : count(n);
const baseName = (path) => path.startsWith("/") ? path.slice(path.lastIndexOf("/") + 1) : path;

/* ---- The model.  Nodes are numbered in preorder, so those under n are from n + 1 to end[n]. */

function readTree() {
  const stride = data.differential ? 4 : 3;
  const size = data.nodes.length / stride;
  const whole = () => new Int32Array(size);
  const real = () => new Float64Array(size);
  const t = { size, fn: whole(), parent: whole(), depth: whole(), end: whole(),
    self: real(), oldSelf: real(), total: real(), oldTotal: real(), left: real() };
  const childrenToCome = whole();

  for (let n = 0, parent = -1, left = 0; n < size; n++) {
    t.fn[n] = data.nodes[n * stride];
    childrenToCome[n] = data.nodes[n * stride + 1];
    t.total[n] = t.self[n] = data.nodes[n * stride + 2];
    t.oldTotal[n] = t.oldSelf[n] = data.differential ? data.nodes[n * stride + 3] : 0;
    t.parent[n] = parent;
    t.depth[n] = n ? t.depth[parent] + 1 : 0;
    t.left[n] = left;
    for (parent = n; parent >= 0 && !childrenToCome[parent]--; parent = t.parent[parent]) {
      t.end[parent] = n + 1;
      left += t.self[parent];
    }
  }
  for (let n = size - 1; n > 0; n--) {
    t.total[t.parent[n]] += t.total[n];
    t.oldTotal[t.parent[n]] += t.oldTotal[n];
  }
  return t;
}

const tree = readTree();
const percent = (samples) => 100 * samples / (tree.total[ROOT] || 1);
const oldPercent = (samples) => 100 * samples / (tree.oldTotal[ROOT] || 1);
const signed = (points) => (points > 0 ? "+" : "") + points.toFixed(2);

/* In a differential of time.  Noise sorts below any change that is sure. */
const readEstimate = ([before, after, margin, sure]) => ({ before, after, margin, sure });
const weightOf = (e) => Math.abs(e.after - e.before) * (e.sure ? 1 : 1e-9);
const changeOf = (e) => `${e.after > e.before ? "+" : ""}${(e.after - e.before).toFixed(3)} ` +
  (e.sure ? `± ${e.margin.toFixed(3)}` : "noise");
const secondsAt = (n) => [tree.oldTotal[n] * data.times.oldScale, tree.total[n] * data.times.scale];

function readFunctions() {
  const list = data.functions.map(([name, path, kernel], index) => ({ index, name, path, kernel,
    image: baseName(path), self: 0, oldSelf: 0, total: 0, countedUntil: 0, change: 0 }));

  for (let n = 0; n < tree.size; n++) {
    const f = list[tree.fn[n]];

    f.self += tree.self[n];
    f.oldSelf += tree.oldSelf[n];
    if (n >= f.countedUntil) { /* so that recursion counts once */
      f.total += tree.total[n];
      f.countedUntil = tree.end[n];
    }
  }
  for (const f of list) {
    f.change = percent(f.self) - oldPercent(f.oldSelf);
    if (data.times) {
      [f.ownTime, f.totalTime] = data.times.functions[f.index].map(readEstimate);
      Object.assign(f, { before: f.ownTime.before, after: f.ownTime.after,
        change: weightOf(f.ownTime), totalChange: weightOf(f.totalTime) });
    }
  }
  return list;
}

const functions = readFunctions();

function childrenOf(n) {
  const children = [];

  for (let child = n + 1; child < tree.end[n]; child = tree.end[child])
    if (tree.total[child])
      children.push(child);
  return children;
}

/* ---- The flame graph */

const canvas = byId("flame");
let boxes = [];

/* Only boxes wide enough to see are visited, however many stacks there are. */
function layOut(width) {
  const scale = width / tree.total[state.zoom];
  const list = [];

  for (let n = tree.parent[state.zoom]; n >= 0; n = tree.parent[n])
    list.push({ n, x: 0, width });
  for (let n = state.zoom; n < tree.end[state.zoom];) {
    const box = { n, x: (tree.left[n] - tree.left[state.zoom]) * scale, width: tree.total[n] * scale };

    if (box.width >= 0.5)
      list.push(box);
    n = box.width >= 0.5 ? n + 1 : tree.end[n];
  }
  return list;
}

function colourOf(n, lightness) {
  const f = functions[tree.fn[n]];
  const [before, now] = data.times ? secondsAt(n) : [oldPercent(tree.oldTotal[n]), percent(tree.total[n])];
  const change = data.times && !f.totalTime.sure ? 0 : Math.abs(now - before) / Math.max(now, before);

  if (state.matches)
    return `hsl(290 ${state.matches[f.index] ? 80 : 0}% ${lightness}%)`;
  if (data.differential)
    return `hsl(${now > before ? 5 : 215} ${100 * change}% ${lightness}%)`;
  return `hsl(${(f.kernel ? 130 : 12) + f.index * 7 % 30} ${f.path ? 70 : 0}% ${lightness}%)`;
}

function drawFlame() {
  const style = getComputedStyle(document.documentElement);
  const lightness = style.getPropertyValue("--lightness").trim();
  const ink = style.getPropertyValue("--text");
  const width = canvas.clientWidth;
  const pen = canvas.getContext("2d");

  boxes = layOut(width);
  const height = ROW * boxes.reduce((most, box) => Math.max(most, tree.depth[box.n] + 1), 0);
  const ratio = Math.min(devicePixelRatio, 30000 / height); /* browsers draw nothing taller */

  canvas.style.height = `${height}px`;
  canvas.width = width * ratio;
  canvas.height = height * ratio;
  pen.scale(ratio, ratio);
  pen.font = "12px ui-monospace, monospace";
  pen.strokeStyle = ink;
  pen.lineWidth = 2;
  const letter = pen.measureText("m").width;

  for (const box of boxes) {
    const y = ROW * tree.depth[box.n];
    const name = functions[tree.fn[box.n]].name;
    const room = Math.floor((box.width - 8) / letter);
    const label = name.length > room ? `${name.slice(0, room - 1)}…` : name;

    pen.fillStyle = colourOf(box.n, lightness);
    pen.fillRect(box.x, y, box.width > 3 ? box.width - 1 : box.width, ROW - 1);
    pen.fillStyle = ink;
    if (room > 2)
      pen.fillText(label, box.x + 4, y + 13, box.width - 6);
    if (box.n === state.cursor && document.activeElement === canvas)
      pen.strokeRect(box.x + 1, y + 1, Math.max(box.width - 3, 1), ROW - 3);
  }
  byId("reset").disabled = state.zoom === ROOT;
  describe();
}

function describe() {
  const n = state.hover >= 0 ? state.hover : state.cursor;
  const f = functions[tree.fn[n]];
  const was = data.times ? `, ${secondsAt(n).map((s) => s.toFixed(3)).join(" s before and ")} s after` :
    data.differential ? `, was ${oldPercent(tree.oldTotal[n]).toFixed(2)}%` : "";

  byId("detail").textContent =
    `${amount(tree.total[n])} ${unit}, ${percent(tree.total[n]).toFixed(2)}%${was}: ${f.name}` +
    (f.path ? ` in ${f.path}` : "");
}

function nodeAt(event) {
  const depth = Math.floor(event.offsetY / ROW);
  const box = boxes.find((b) => tree.depth[b.n] === depth &&
    event.offsetX >= b.x && event.offsetX < b.x + b.width);

  return box ? box.n : -1;
}

function zoomTo(n) {
  state.zoom = state.cursor = n;
  if (functions[tree.fn[n]].path)
    choose(tree.fn[n]);
  drawFlame();
}

function moveCursor(key) {
  const n = state.cursor;
  const parent = tree.parent[n];
  const siblings = parent < 0 ? [n] : childrenOf(parent);
  const next = {
    ArrowUp: parent < 0 ? n : parent,
    ArrowDown: childrenOf(n).sort((a, b) => tree.total[b] - tree.total[a])[0],
    ArrowLeft: siblings[siblings.indexOf(n) - 1],
    ArrowRight: siblings[siblings.indexOf(n) + 1],
  }[key] ?? n;
  const frame = byId("frame");
  const y = ROW * tree.depth[next];

  state.cursor = next;
  state.hover = -1;
  if (!boxes.some((box) => box.n === next))
    state.zoom = next;
  drawFlame();
  frame.scrollTop = Math.max(Math.min(frame.scrollTop, y), y + ROW - frame.clientHeight);
}

function setUpFlame() {
  canvas.addEventListener("mousemove", (event) => {
    state.hover = nodeAt(event);
    describe();
  });
  canvas.addEventListener("mouseleave", () => {
    state.hover = -1;
    describe();
  });
  canvas.addEventListener("click", (event) => nodeAt(event) >= 0 && zoomTo(nodeAt(event)));
  canvas.addEventListener("keydown", (event) => {
    if (event.key.startsWith("Arrow"))
      moveCursor(event.key);
    else if (event.key === "Enter" || event.key === " ")
      zoomTo(state.cursor);
    else if (event.key === "Escape")
      zoomTo(ROOT);
    else
      return;
    event.preventDefault();
  });
  for (const name of ["focus", "blur"])
    canvas.addEventListener(name, drawFlame);
  addEventListener("resize", drawFlame);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawFlame);
  byId("reset").addEventListener("click", () => {
    zoomTo(ROOT);
    canvas.focus();
  });
  byId("legend").textContent = data.differential ? "Red has grown, blue has shrunk." : "The kernel is green.";
}

/* ---- The table of functions */

const timeColumns = [
  { key: "before", title: "Before, s", text: (f) => f.before.toFixed(3) },
  { key: "after", title: "After, s", text: (f) => f.after.toFixed(3) },
  { key: "change", title: "Change", text: (f) => changeOf(f.ownTime), className: "number wide" },
  { key: "totalChange", title: "With callees", text: (f) => changeOf(f.totalTime), className: "number wide" },
];
const shareColumns = [
  { key: "self", title: data.timed ? "Seconds" : "Samples", text: (f) => amount(f.self) },
  { key: "share", field: "self", title: "Self %", text: (f) => percent(f.self).toFixed(2) },
  { key: "total", title: "Total %", text: (f) => percent(f.total).toFixed(2) },
  ...data.differential ? [{ key: "change", title: "Change", text: (f) => signed(f.change) }] : [],
];
const columns = [
  ...data.times ? timeColumns : shareColumns,
  { key: "name", title: "Function", text: (f) => f.name, className: "name" },
  { key: "image", title: "Image", text: (f) => f.image, className: "image" },
].map((column) => ({ field: column.key, className: "number", ...column }));

function rowFor(f) {
  const row = element("tr");

  row.append(...columns.map((column) => element("td", column.text(f), column.className)));
  row.title = `${f.name}\n${f.path}`;
  row.dataset.index = f.index;
  return row;
}

/* One row at a time takes the focus, so that Tab gets past the table. */
function markChosenRow() {
  const rows = [...byId("functions").tBodies[0].rows];
  const chosen = rows.find((row) => Number(row.dataset.index) === state.chosen);

  for (const row of rows) {
    row.setAttribute("aria-current", row === chosen);
    row.tabIndex = row === (chosen ?? rows[0]) ? 0 : -1;
  }
}

function drawTable() {
  const { field } = columns.find((column) => column.key === state.sort);
  const order = state.descending ? -1 : 1;
  const rows = functions.filter((f) => f.path && (!state.matches || state.matches[f.index]));

  rows.sort((a, b) => order * ((a[field] > b[field]) - (a[field] < b[field])) || b.total - a.total);
  byId("functions").tBodies[0].replaceChildren(...rows.slice(0, state.shown).map(rowFor));
  for (const column of columns)
    column.cell.setAttribute("aria-sort",
      column.key !== state.sort ? "none" : order < 0 ? "descending" : "ascending");
  byId("more").hidden = rows.length <= state.shown;
  byId("more").textContent = `Show more of the ${count(rows.length)}`;
  markChosenRow();
}

function setUpTable() {
  const body = byId("functions").tBodies[0];

  for (const column of columns) {
    column.cell = element("th", "", column.className);
    column.cell.append(element("button", column.title));
    column.cell.addEventListener("click", () => {
      state.descending = state.sort === column.key ? !state.descending :
        column.className.startsWith("number");
      state.sort = column.key;
      drawTable();
    });
    byId("functions").tHead.rows[0].append(column.cell);
  }
  body.addEventListener("click", (event) => choose(Number(event.target.closest("tr").dataset.index)));
  body.addEventListener("keydown", (event) => {
    const row = { ArrowUp: event.target.previousSibling, ArrowDown: event.target.nextSibling,
      Enter: event.target }[event.key];

    if (!row)
      return;
    event.preventDefault();
    choose(Number(row.dataset.index));
    row.focus();
  });
  byId("more").addEventListener("click", () => {
    state.shown *= 2;
    drawTable();
  });
}

/* ---- Source and assembly */

function drawCode() {
  const f = functions[state.chosen];
  const lines = data.listings[state.chosen]?.[state.listing];
  const table = element("table");
  let hottest = { samples: 0, row: null };

  for (const name of ["source", "assembly"])
    byId(name).setAttribute("aria-pressed", state.listing === name);
  byId("chosen").textContent = f.name;
  if (!Array.isArray(lines)) {
    byId("code").replaceChildren(element("p", lines ?? (f.self ?
      `The page has the code of the ${data.mostListings} hottest functions; ` +
        "for this one, use tallyannotate." :
      "This function has no samples of its own.")));
    return;
  }
  for (const [samples, place, text] of lines) {
    const row = table.appendChild(element("tr"));

    row.append(element("td", samples ? amount(samples) : "", "number"), element("td", place, "place"),
      element("td", text, place ? "" : "image"));
    if (samples)
      row.style.background = `rgb(var(--hot) / ${0.1 + 0.4 * samples / f.self})`;
    if (samples > hottest.samples)
      hottest = { samples, row };
  }
  byId("code").replaceChildren(table);
  byId("code").scrollTop = (hottest.row?.offsetTop ?? 0) - byId("code").clientHeight / 2;
}

function choose(index) {
  const listing = data.listings[index];

  state.chosen = index;
  state.listing = Array.isArray(listing?.[state.preferred]) || !Array.isArray(listing?.assembly) ?
    state.preferred : "assembly";
  markChosenRow();
  drawCode();
}

/* ---- Search */

function search() {
  const wanted = byId("search").value.toLowerCase();
  let samples = 0;

  state.matches = !wanted ? null : functions.map((f) =>
    f.index !== tree.fn[ROOT] && `${f.name}\n${f.image}`.toLowerCase().includes(wanted));
  for (let n = 0; wanted && n < tree.size;) {
    const found = state.matches[tree.fn[n]];

    samples += found ? tree.total[n] : 0;
    n = found ? tree.end[n] : n + 1;
  }
  byId("matched").textContent = wanted ? `${percent(samples).toFixed(2)}% of ${unit}` : "";
  drawFlame();
  drawTable();
}

/* ---- Activity and facts */

function addBar(index, height, className, title) {
  const svg = byId("activity");
  const bar = svg.appendChild(document.createElementNS(svg.namespaceURI, "rect"));
  const width = svg.viewBox.baseVal.width / ACTIVITY_BARS;
  const attributes = { x: index * width, y: 100 - height, width, height, class: className };

  for (const [name, value] of Object.entries(attributes))
    bar.setAttribute(name, value);
  bar.appendChild(document.createElementNS(svg.namespaceURI, "title")).textContent = title;
}

/* A window's samples are spread evenly over its time. */
function drawActivity() {
  const start = data.intervals.reduce((least, [from]) => Math.min(least, from), Infinity);
  const end = data.intervals.reduce((most, [, to]) => Math.max(most, to), start + 1);
  const step = (end - start) / ACTIVITY_BARS;
  const bars = Array.from({ length: ACTIVITY_BARS }, () => ({ rate: 0, lost: 0 }));
  const timeOf = (ms) => new Date(ms).toLocaleString("sv");

  if (!data.intervals.length)
    return;
  for (const [from, until, samples, lost] of data.intervals) {
    const to = Math.max(until, from + 1);

    for (let i = Math.floor((from - start) / step); i < ACTIVITY_BARS && start + i * step < to; i++) {
      const part = (Math.min(to, start + (i + 1) * step) - Math.max(from, start + i * step)) / (to - from);

      bars[i].rate += 1000 * samples * part / step;
      bars[i].lost += 1000 * lost * part / step;
    }
  }
  const peak = Math.max(...bars.map((bar) => bar.rate + bar.lost)) || 1;

  bars.forEach(({ rate, lost }, i) => {
    const title = `${timeOf(start + i * step)}: ${amount(Math.round(rate))} ${unit} a second`;

    if (lost)
      addBar(i, 95 * (rate + lost) / peak, "lost", `${title}, and ${count(Math.round(lost))} lost`);
    addBar(i, 95 * rate / peak, "", title);
  });
  byId("rate").textContent = `Up to ${amount(Math.round(peak))} ${unit} a second`;
  byId("span").firstChild.textContent = timeOf(start);
  byId("span").lastChild.textContent = timeOf(end);
}

function drawFacts() {
  const add = (lines, prefix, className) =>
    byId("facts").append(...lines.map((line) => element("li", prefix + line, className)));

  add(data.facts, "", "");
  add(data.notes, "Note: ", "note");
  add(data.oldFacts, "Before: ", "image");
  add(data.oldNotes, "Note, before: ", "note");
  byId("summary").textContent = `${amount(tree.total[ROOT])} ${unit} of ${data.event}` +
    (data.differential ? `, against ${count(tree.oldTotal[ROOT])} before` : "") +
    (data.times ? `; seconds in each run: ${changeOf(readEstimate(data.times.whole))}` : "") +
    (data.notes.length ? "; see the notes under Session" : "");
}

setUpFlame();
setUpTable();
for (const name of ["source", "assembly"]) {
  byId(name).addEventListener("click", () => {
    state.listing = state.preferred = name;
    drawCode();
  });
}
byId("search").addEventListener("input", search);
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").select();
  }
});
drawFacts();
drawActivity();
search();
choose(functions.reduce((best, f) => f.self > best.self ? f : best).index);
