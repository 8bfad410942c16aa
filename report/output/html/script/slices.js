/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs and slices, on the timeline's axis.  That is in milliseconds from the start of each side,
 * with long pauses squeezed, so that two runs a week apart can both be seen.  In a differential
 * each run starts at 0, so that a range means the same part of all that a mean is taken over.
 */

import { AFTER, isDifferential, stored } from "./stored.js";

/**
 * @typedef {{side: number, number: number, period: number}} Run
 *
 * @typedef {object} Slice
 * @property {number} side
 * @property {number} run  Its index in runs.
 * @property {number} from  On the axis; -1 for the samples whose window was lost to damage.
 * @property {number} to
 * @property {import("./stored.js").StoredSlice} [recorded]
 *
 * @typedef {[from: number, to: number]} TimeRange
 */

const LONGEST_PAUSE = 0.02; /* as a share of the time that was sampled */

/** @type {Run[]} */
export const runs = [];

/** @type {Slice[]} */
export const slices = [];

/** @type {Map<number, number>} From the number that a sample has for its slice to the index. */
export const sliceIndexes = new Map();

/** @param {number} side */
function addSide(side) {
  const { periods, slices: given } = stored.sides[side];
  const longestPause = LONGEST_PAUSE * given.reduce((sum, { start, end }) => sum + end - start, 0);
  const numbers = [...new Set(given.map(({ run }) => run))];
  const firstRun = runs.length;
  let skipped = 0;
  let reached = 0;
  let lastRun = numbers[0];

  for (const number of numbers.length ? numbers : [0])
    runs.push({ side, number, period: periods[number] });
  sliceIndexes.set(side, slices.push({ side, run: firstRun, from: -1, to: -1 }) - 1);
  for (const recorded of [...given].sort((a, b) => a.start - b.start)) {
    const end = Math.max(recorded.end, recorded.start + 1);

    if (isDifferential && recorded.run !== lastRun)
      skipped = reached = recorded.start;
    lastRun = recorded.run;
    skipped += Math.max(recorded.start - reached - (reached ? Math.round(longestPause) : 0), 0);
    reached = Math.max(reached, end);
    sliceIndexes.set(2 * (recorded.interval + 1) + side, slices.length);
    slices.push({ side, run: firstRun + numbers.indexOf(recorded.run), recorded,
      from: recorded.start - skipped, to: end - skipped });
  }
}

stored.sides.forEach((_, side) => addSide(side));

export const axisLength = slices.reduce((most, { to }) => Math.max(most, to), 1);

/** Where a range may start or end, in order. */
export const edges = [...new Set([0, axisLength, ...slices.map(({ from }) => Math.max(from, 0))])]
  .sort((a, b) => a - b);

/**
 * A slice counts where its middle is.
 * @param {Slice} slice
 * @param {TimeRange | null} range
 */
export function isInRange({ from, to }, range) {
  return !range || (from + to >= 2 * range[0] && from + to < 2 * range[1]);
}

/**
 * The first and the last moment of a side within a range, by the clock; or null if it has none.
 * @param {number} side
 * @param {TimeRange | null} range
 */
export function clockTimes(side, range) {
  const inside = slices.flatMap((s) => s.side === side && isInRange(s, range) ? s.recorded ?? [] : []);
  const tenths = (/** @type {number} */ ms) => `.${Math.floor(ms % 1000 / 100)}`;

  if (!inside.length)
    return null;
  const last = inside.reduce((a, b) => b.end > a.end ? b : a);

  return { start: `${inside[0].local[0]}${tenths(inside[0].start)}`, startZone: inside[0].local[2],
    end: `${last.local[1]}${tenths(last.end)}`, endZone: last.local[2] };
}

/**
 * Such as "2026-12-25 09:40:46.0 to 09:40:54.2 CET".
 * @param {number} side
 * @param {TimeRange | null} range
 */
export function describeClock(side, range) {
  const t = clockTimes(side, range);

  if (!t)
    return "no time that was sampled";
  const [day] = t.start.split(" ");

  return `${t.start}${t.startZone === t.endZone ? "" : ` ${t.startZone}`} to ` +
    `${t.end.replace(`${day} `, "")} ${t.endZone}`;
}

/** @param {number} ms */
export const offsetText = (ms) => `${(ms / 1000).toFixed(1)} s`;

/**
 * The sides of a differential share no clock.
 * @param {TimeRange | null} range
 */
export function describeRange(range) {
  return isDifferential ? `${(range ?? [0, axisLength]).map(offsetText).join(" to ")} from each start` :
    describeClock(AFTER, range);
}
