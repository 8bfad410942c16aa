/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each sample weighs, given the kind of time, the filters and the range. */

import { attributeNamed, contextCount } from "./labels.js";
import { Measure, sumCount } from "./measure.js";
import { samples } from "./samples.js";
import { isInRange, runs, slices } from "./slices.js";
import { isDifferential, stored } from "./stored.js";

/** @typedef {[attribute: string, value: string]} Filter */

const WAIT_GRAIN = 1000; /* in microseconds; as WAIT_PERIOD in model/timediff.c */

/** @param {import("./stored.js").TimeKind} time */
const isInMicroseconds = (time) => stored.timed && (isDifferential || time !== "cpu");

/**
 * Each sample's weight in a kind of time, before any filter.
 * @param {import("./stored.js").TimeKind} time
 */
export function weightsInTime(time) {
  const { values, ofContext } = attributeNamed("state");
  const running = values.indexOf("running");
  const all = isInMicroseconds(time) ? samples.microseconds : samples.count;

  if (!stored.timed || time === "wall")
    return all;
  return all.map((weight, s) =>
    (ofContext[samples.context[s]] === running) === (time === "cpu") ? weight : 0);
}

/**
 * For each context, whether it has one of the chosen values of each attribute that has any.
 * @param {Filter[]} filters
 */
export function contextsPassing(filters) {
  const passes = new Uint8Array(contextCount).fill(1);

  for (const name of new Set(filters.map(([attribute]) => attribute))) {
    const { values, ofContext } = attributeNamed(name);
    const chosen = new Set(filters.flatMap(([attribute, value]) => attribute === name ? [value] : []));

    ofContext.forEach((value, context) => passes[context] &= Number(chosen.has(values[value])));
  }
  return passes;
}

/**
 * By side, the runs that a mean is taken over.
 * @param {Filter[]} filters
 * @param {import("./slices.js").TimeRange | null} range
 */
function selectRuns(filters, range) {
  const numbers = filters.flatMap(([attribute, value]) => attribute === "run" ? [Number(value)] : []);
  const inRange = new Set(slices.filter((slice) => isInRange(slice, range)).map(({ run }) => run));

  return stored.sides.map((_, side) => [...inRange].filter((run) =>
    runs[run].side === side && (!numbers.length || numbers.includes(runs[run].number))));
}

/**
 * @param {import("./stored.js").TimeKind} time
 * @param {"time" | "share"} compare
 * @param {number[][]} selectedRuns
 * @param {Float64Array} sums  Of all that is selected.
 */
function chooseMeasure(time, compare, selectedRuns, sums) {
  const grain = isInMicroseconds(time) ? WAIT_GRAIN : 1;

  if (isDifferential && compare === "share") {
    const means = selectedRuns.map((list) => list.reduce((sum, run) => sum + sums[run], 0) / list.length);

    return new Measure("percent", runs.map(({ side }) => 100 / (means[side] || 1)), grain, selectedRuns);
  }
  if (isInMicroseconds(time))
    return new Measure("seconds", runs.map(() => 1e-6), grain, selectedRuns);
  if (isDifferential)
    return new Measure("seconds", runs.map(({ period }) => period), grain, selectedRuns);
  return new Measure("samples", runs.map(() => 1), grain, selectedRuns);
}

/**
 * @param {import("./stored.js").TimeKind} time
 * @param {"time" | "share"} compare
 * @param {Filter[]} filters
 * @param {import("./slices.js").TimeRange | null} range
 */
export function weigh(time, compare, filters, range) {
  const unfiltered = weightsInTime(time);
  const passes = contextsPassing(filters);
  const inRange = Uint8Array.from(slices, (slice) => Number(isInRange(slice, range)));
  const ofSample = new Float64Array(samples.length);
  const sums = new Float64Array(sumCount);
  let whole = 0;

  for (let s = 0; s < samples.length; s++) {
    ofSample[s] = unfiltered[s] * (passes[samples.context[s]] & inRange[samples.slice[s]]);
    sums[samples.run[s]] += ofSample[s];
    whole += unfiltered[s];
  }
  const measure = chooseMeasure(time, compare, selectRuns(filters, range), sums);

  /* Outside a differential, "whole" is the amount with no filter and no range. */
  return { ofSample, measure, whole: whole * measure.scales[0] };
}

/** @typedef {ReturnType<typeof weigh>} Weights */
