/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flame graph.  Its canvas is only as tall as what is in sight, however deep the stacks. */

import { byId, onKey, setText } from "./dom.js";
import { bySize, keysOf } from "./graph.js";
import { sizeOf } from "./measure.js";
import { isDifferential } from "./stored.js";
import { changeView, choices } from "./view.js";

/**
 * @typedef {import("./graph.js").Box} Box
 * @typedef {{box: Box, x: number, width: number}} Placed
 */

const FLAME_ROW = 18;
const NARROWEST = 1; /* in pixels */
const HUES = { user: 12, kernel: 125, script: 185, mark: 0, grown: 5, shrunk: 215, matched: 290 };

const flame = byId("flame");
const canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));

/** @type {import("./selection.js").Selection} */
let flameSelection;

/** @type {Placed[][]} By depth. */
let placed = [];

/** @type {{depth: number, x: number, width: number}[]} Runs of boxes that are too narrow to draw. */
let strips = [];

/** @type {Box} */
let cursorBox;

/**
 * @param {Placed} parent
 * @param {number} scale
 */
function placeChildren({ box: parent, x }, scale) {
  const children = [];
  let strip = null;

  for (const box of flameSelection.graph.childrenOf(parent)) {
    const width = sizeOf(box.amount) * scale;

    if (width >= NARROWEST) {
      children.push({ box, x, width });
      strip = null;
    } else if (strip) {
      strip.width += width;
    } else {
      strips.push(strip = { depth: box.depth, x, width });
    }
    x += width;
  }
  return children;
}

/** @param {number} width */
function layOut(width) {
  const { zoom } = flameSelection;
  const scale = width / (sizeOf(zoom.amount) || 1);
  let row = [{ box: zoom, x: 0, width }];

  placed = [];
  strips = [];
  for (let box = zoom.parent; box; box = box.parent)
    placed.unshift([{ box, x: 0, width }]);
  for (; row.length; row = row.flatMap((parent) => placeChildren(parent, scale)))
    placed.push(row);
}

/** @param {Box} box */
const sureChangeOf = ({ amount }) => amount.sure ? amount.after - amount.before : 0;

/**
 * In a differential noise is grey, and the strongest colour goes to the largest change in sight.
 * @param {number} lightness
 * @returns {(box: Box) => string}
 */
function makePalette(lightness) {
  const { matches, zoom } = flameSelection;
  const hsl = (/** @type {number} */ hue, saturation = 70, shift = 0) =>
    `hsl(${hue} ${saturation}% ${lightness + Math.sign(50 - lightness) * shift}%)`;

  if (matches)
    return ({ label }) => hsl(HUES.matched, matches.test(label) ? 80 : 0);
  if (!isDifferential)
    return ({ label }) => hsl(HUES[label.kind] + label.hash % 30, label.path ? 70 : 0);
  const largest = placed.slice(zoom.depth).flat()
    .reduce((most, { box }) => Math.max(most, Math.abs(sureChangeOf(box))), 0);

  return (box) => {
    const strength = Math.sqrt(Math.min(Math.abs(sureChangeOf(box)) / largest || 0, 1));

    return hsl(sureChangeOf(box) > 0 ? HUES.grown : HUES.shrunk, 100 * strength, 8 * strength);
  };
}

function paint() {
  const style = getComputedStyle(flame);
  const colourOf = makePalette(Number(style.getPropertyValue("--lightness")));
  const { clientHeight, scrollTop } = flame;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

  canvas.style.height = `${clientHeight}px`;
  canvas.width = flame.clientWidth * devicePixelRatio;
  canvas.height = clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px ui-monospace, monospace";
  pen.strokeStyle = style.color;
  pen.lineWidth = 2;
  const letter = pen.measureText("m").width;
  const inSight = placed.slice(Math.floor(scrollTop / FLAME_ROW), (scrollTop + clientHeight) / FLAME_ROW + 1);

  pen.fillStyle = style.getPropertyValue("--line");
  for (const { depth, x, width } of strips)
    if (width >= NARROWEST)
      pen.fillRect(x, FLAME_ROW * depth - scrollTop, width, FLAME_ROW / 2);
  for (const { box, x, width } of inSight.flat()) {
    const y = FLAME_ROW * box.depth - scrollTop;
    const { name } = box.label;
    const room = Math.floor((width - 8) / letter);

    pen.globalAlpha = box.depth < flameSelection.zoom.depth ? 0.5 : 1;
    pen.fillStyle = colourOf(box);
    pen.fillRect(x, y, width > 3 ? width - 1 : width, FLAME_ROW - 1);
    pen.globalAlpha = 1;
    if (room > 2) {
      pen.fillStyle = pen.strokeStyle;
      pen.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name, x + 4, y + 13, width - 6);
    }
    if (box === cursorBox && flame.matches(":focus-visible"))
      pen.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), FLAME_ROW - 3);
  }
}

/** @param {Box} box */
function describeBox({ amount, label }) {
  const { graph, measure } = flameSelection;

  setText("detail", `${measure.describe(amount, graph.root.amount.after)}: ${label.name}` +
    (label.path ? ` in ${label.path}` : ""));
}

/** @param {Box} box */
function moveCursorTo(box) {
  const top = FLAME_ROW * box.depth;

  cursorBox = box;
  flame.scrollTop = Math.max(Math.min(flame.scrollTop, top), top + 2 * FLAME_ROW - flame.clientHeight);
  describeBox(box);
  paint();
}

function fitFlame() {
  layOut(flame.clientWidth);
  byId("depth").style.height =
    `${FLAME_ROW * strips.reduce((most, { depth }) => Math.max(most, depth + 1), placed.length)}px`;
}

/** @param {import("./selection.js").Selection} selection */
export function showFlame(selection) {
  const { rows, zoom } = selection;
  const hasMoved = zoom !== flameSelection?.zoom;

  flameSelection = selection;
  flame.style.height = `${FLAME_ROW * (rows.tree.height + rows.group.length)}px`;
  setText("legend", isDifferential ?
    "Red has grown, blue has shrunk, and grey is noise. Width is before plus after." :
    `The kernel is green${choices.frames.length > 1 ? ", and scripts are blue" : ""}.`);
  if (hasMoved) {
    fitFlame();
    moveCursorTo(zoom);
  } else {
    paint();
  }
}

/** @param {Box} box */
function zoomTo(box) {
  changeView({ zoom: keysOf(box), function: box.label.kind === "mark" ? "" : box.label.key, line: "" });
}

/** @param {MouseEvent} event */
function boxAt({ offsetX, offsetY }) {
  return placed[Math.floor((offsetY + flame.scrollTop) / FLAME_ROW)]
    ?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.box;
}

/** @param {string} key */
function neighbourOfCursor(key) {
  const below = (/** @type {Box | null} */ box) =>
    box ? flameSelection.graph.childrenOf(box).filter(({ amount }) => sizeOf(amount)) : [];
  const siblings = below(cursorBox.parent);
  const { zoom } = flameSelection;

  return {
    ArrowUp: cursorBox.parent,
    ArrowDown: cursorBox.depth < zoom.depth ? placed[cursorBox.depth + 1][0].box :
      below(cursorBox).sort(bySize)[0],
    ArrowLeft: siblings[siblings.indexOf(cursorBox) - 1],
    ArrowRight: siblings[siblings.indexOf(cursorBox) + 1],
  }[key] ?? cursorBox;
}

onKey(flame, ({ key }) => {
  const next = neighbourOfCursor(key);

  if (key === "Enter" || key === " ")
    zoomTo(cursorBox);
  else if (key === "Escape")
    zoomTo(flameSelection.graph.root);
  else if (!key.startsWith("Arrow"))
    return false;
  else if (placed[next.depth]?.some(({ box }) => box === next))
    moveCursorTo(next);
  else
    zoomTo(next);
  return true;
});
canvas.addEventListener("click", (event) => zoomTo(boxAt(event) ?? flameSelection.zoom));
canvas.addEventListener("mousemove", (event) => describeBox(boxAt(event) ?? cursorBox));
canvas.addEventListener("mouseleave", () => describeBox(cursorBox));
for (const name of ["scroll", "focus", "blur"])
  flame.addEventListener(name, paint);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint);
new ResizeObserver(() => {
  fitFlame();
  paint();
}).observe(flame);
