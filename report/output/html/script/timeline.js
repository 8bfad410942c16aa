/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The timeline.  Choosing a track filters by its value, and dragging along one selects a range. */

import { byId, element, onKey, setText, svgElement } from "./dom.js";
import { Grid, numberColumn } from "./grid.js";
import { memoize } from "./memo.js";
import { axisLength, clockTimes, describeRange, edges, offsetText, slices } from "./slices.js";
import { AFTER, BEFORE, isDifferential } from "./stored.js";
import { changeCell } from "./table.js";
import { BINS, buildTracks, spreadOverBins, sumTrack } from "./tracks.js";
import { changeView, view } from "./view.js";

/** @typedef {import("./tracks.js").Track} Track */

const timeline = byId("timeline");
const tracksOf = memoize(buildTracks);

/** @param {Track} track */
const isFilteredTo = ({ filter }) => view.filter.some((pair) => pair.join() === filter?.join());

/** @param {Track} track  That of all samples removes the filters of the others. */
function toggleTrack(track) {
  const { filter } = track;

  changeView({ filter: filter && !isFilteredTo(track) ? [...view.filter, filter] :
    view.filter.filter(([name, value]) => name !== view.tracks || (filter && value !== filter[1])) });
}

const trackGrid = new Grid("timeline", toggleTrack);

/**
 * @param {Track} track
 * @param {ReturnType<typeof sumTrack>} summed
 * @param {number} leastPeak  That of the busiest track, whose scale the others share if they fit it.
 */
function drawActivity(track, { all, zoomed }, leastPeak) {
  const svg = svgElement("svg", { viewBox: `0 0 ${BINS} 100`, preserveAspectRatio: "none" });
  const layers = Object.entries({
    whole: spreadOverBins(all, AFTER),
    zoomed: spreadOverBins(zoomed, AFTER),
    ...isDifferential && { before: spreadOverBins(zoomed, BEFORE) },
  });
  const peak = Math.max(leastPeak, ...layers.map(([, bins]) => Math.max(...bins))) || 1;
  const lost = spreadOverBins(slices.map(({ recorded }) => recorded?.lost ?? 0), AFTER);
  /* However little there is, it shows. */
  const heightOf = (/** @type {number} */ amount) => amount ? (95 - 90 * amount / peak).toFixed(1) : 100;

  if (!track.filter)
    layers.push(["lost", lost.map((count) => count && peak / 5)]);
  for (const [name, bins] of layers) {
    const steps = Array.from(bins, (amount, bin) => `V${heightOf(amount)}H${bin + 1}`);

    svg.append(svgElement("path", { class: name, d: `M0 100${steps.join("")}V100` }));
  }
  return svg;
}

/** @param {import("./slices.js").TimeRange | null} range */
function markRange(range) {
  const [from, to] = range ?? [0, axisLength];

  timeline.style.setProperty("--from", `${100 * from / axisLength}%`);
  timeline.style.setProperty("--to", `${100 * Math.min(to / axisLength, 1)}%`);
  timeline.classList.toggle("has-range", range !== null);
  setText("range", describeRange(range));
}

/** The times of day at its ends, or the dates if those differ. */
function axisTitle() {
  const times = clockTimes(AFTER, null);
  const [start, end] = [times?.start, times?.end].map((time) => (time ?? " ").split(" "));
  const part = start[0] === end[0] ? 1 : 0;
  const texts = isDifferential ? ["Line: before", offsetText(axisLength)] : [start[part], end[part]];

  return element("div", "axis", ...texts.map((text) => element("span", "", text)));
}

/** @param {import("./selection.js").Selection} selection */
export function showTimeline(selection) {
  const { measure } = selection;
  const items = tracksOf(view.tracks, view.time, view.filter);
  const sumOnce = memoize(sumTrack);
  const summed = (/** @type {Track} */ track) => sumOnce(track, selection, view.range);
  const amountOf = (/** @type {Track} */ track) => measure.amount(summed(track).sums);
  const leastPeak = Math.max(...spreadOverBins(summed(items[1] ?? items[0]).all, AFTER));

  timeline.style.setProperty("--tracks", String(items.length));
  trackGrid.show({
    columns: [
      { title: view.tracks, cell: ({ name }) => name, className: "name", width: "clamp(6rem, 18vw, 16rem)" },
      isDifferential ?
        numberColumn("Change", (track) => changeCell(measure, amountOf(track)), "8.5rem") :
        numberColumn(measure.title("Total"), (track) => measure.text(amountOf(track).after)),
      { title: axisTitle(), cell: (track) => drawActivity(track, summed(track), leastPeak),
        className: "activity", width: "minmax(0, 1fr)" },
    ],
    items,
    isSelected: isFilteredTo,
    decorate: (row, { name }) => row.title = name,
  });
  markRange(view.range);
}

/**
 * A step is the time from one edge to the next.
 * @param {number} ms
 */
const stepAt = (ms) => Math.max(Math.min(edges.findLastIndex((edge) => edge <= ms), edges.length - 2), 0);

/** @type {(a: number, b: number) => import("./slices.js").TimeRange} */
const rangeOfSteps = (a, b) => [edges[Math.min(a, b)], edges[Math.max(a, b) + 1]];

/** @param {PointerEvent} down */
function drag(down) {
  const cell = down.target instanceof Element ? down.target.closest(".activity") : null;

  if (!cell || down.button !== 0)
    return;
  const { left, width } = cell.getBoundingClientRect();
  const stepOf = (/** @type {PointerEvent} */ { clientX }) => stepAt((clientX - left) / width * axisLength);
  const rangeUpTo = (/** @type {PointerEvent} */ event) => rangeOfSteps(stepOf(down), stepOf(event));
  const dragging = new AbortController();
  const { signal } = dragging;

  timeline.setPointerCapture(down.pointerId);
  timeline.addEventListener("pointermove", (event) => markRange(rangeUpTo(event)), { signal });
  timeline.addEventListener("pointerup", (event) => changeView({ range: rangeUpTo(event) }), { signal });
  timeline.addEventListener("lostpointercapture", () => {
    dragging.abort();
    markRange(view.range);
  }, { signal });
}

/** The step that stays while Shift and an arrow move the range's other end. */
let anchorStep = 0;

/**
 * @param {number} direction  -1 or 1.
 * @param {boolean} extend
 */
function moveRange(direction, extend) {
  const last = edges.length - 2;
  const ends = view.range ? [stepAt(view.range[0]), stepAt(view.range[1] - 1)] : null;

  if (ends && !ends.includes(anchorStep))
    [anchorStep] = ends;
  const moving = ends ? ends[0] + ends[1] - anchorStep + direction : direction > 0 ? 0 : last;
  const step = Math.max(Math.min(moving, last), 0);

  if (!extend || !ends)
    anchorStep = step;
  changeView({ range: rangeOfSteps(anchorStep, step) }, "range");
}

timeline.addEventListener("pointerdown", drag);
onKey(timeline, ({ key, shiftKey }) => {
  if (key === "ArrowLeft" || key === "ArrowRight")
    moveRange(key === "ArrowLeft" ? -1 : 1, shiftKey);
  else if (key === "Escape")
    changeView({ range: null });
  else
    return false;
  return true;
});
