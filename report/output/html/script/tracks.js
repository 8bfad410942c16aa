/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The timeline's data: a track of all samples, and one for each value of an attribute. */

import { attributeNamed, headingOf } from "./labels.js";
import { sumCount } from "./measure.js";
import { samples, valuesOfSamples } from "./samples.js";
import { axisLength, isInRange, slices } from "./slices.js";
import { indexesUpTo, sortByKeys } from "./sort.js";
import { contextsPassing, weightsInTime } from "./weights.js";

/**
 * @typedef {object} Track
 * @property {string} name
 * @property {import("./weights.js").Filter | null} filter  That keeps it; null for that of all.
 * @property {Int32Array} members  Samples.
 * @property {Float64Array} weights  For every sample of the profile.
 */

export const BINS = 600;

/**
 * The tracks of values, with the busiest first, ignore the filters on their own attribute, so that
 * more can be chosen.  No track heeds the range.
 * @param {string} name  Of the attribute, or "".
 * @param {import("./stored.js").TimeKind} time
 * @param {import("./weights.js").Filter[]} filters
 * @returns {Track[]}
 */
export function buildTracks(name, time, filters) {
  const passing = (/** @type {import("./weights.js").Filter[]} */ some) => {
    const passes = contextsPassing(some);

    return weightsInTime(time).map((weight, s) => weight * passes[samples.context[s]]);
  };
  const all = { name: "all", filter: null, members: indexesUpTo(samples.length), weights: passing(filters) };

  if (!name)
    return [all];
  const attribute = attributeNamed(name);
  const weights = passing(filters.filter(([other]) => other !== name));
  const { sorted, starts } = sortByKeys(all.members, valuesOfSamples(name), attribute.values.length);
  const tracks = attribute.values.map((value, v) => {
    const members = sorted.subarray(starts[v], starts[v + 1]);

    return { name: headingOf(attribute, samples.context[members[0]]), members, weights,
      filter: /** @type {import("./weights.js").Filter} */ ([name, value]),
      weight: members.reduce((sum, s) => sum + weights[s], 0) };
  });

  return [all, ...tracks.filter(({ weight }) => weight).sort((a, b) => b.weight - a.weight)];
}

/**
 * @param {Track} track
 * @param {Uint8Array} hasSample
 */
function sumBySlice({ members, weights }, hasSample) {
  const all = new Float64Array(slices.length);
  const zoomed = new Float64Array(slices.length);
  const { slice } = samples;

  for (let i = 0; i < members.length; i++) {
    const s = members[i];

    all[slice[s]] += weights[s];
    zoomed[slice[s]] += weights[s] * hasSample[s];
  }
  return { all, zoomed };
}

/**
 * A track's weights by slice: all of them, and those in the zoom.  "sums" is of those also in range.
 * @param {Track} track
 * @param {import("./selection.js").Selection} selection
 * @param {import("./slices.js").TimeRange | null} range
 */
export function sumTrack(track, { totals }, range) {
  const { all, zoomed } = sumBySlice(track, totals.hasSample);
  const sums = new Float64Array(sumCount);

  slices.forEach((slice, i) => sums[sumCount > 1 ? slice.run : 0] += isInRange(slice, range) ? zoomed[i] : 0);
  return { all, zoomed, sums };
}

/**
 * Spreads what each slice of a side has evenly over its time.
 * @param {ArrayLike<number>} amounts
 * @param {number} side
 */
export function spreadOverBins(amounts, side) {
  const bins = new Float64Array(BINS);

  slices.forEach((slice, i) => {
    const [from, to] = [slice.from, slice.to].map((ms) => ms * BINS / axisLength);

    if (slice.side !== side || !slice.recorded || !amounts[i])
      return;
    for (let bin = Math.floor(from); bin < Math.min(to, BINS); bin++)
      bins[bin] += amounts[i] * (Math.min(to, bin + 1) - Math.max(from, bin)) / (to - from);
  });
  return bins;
}
