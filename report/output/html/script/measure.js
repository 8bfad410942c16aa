/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns sums of weights into the amounts that are shown, and those into text. */

import { marginOf, meanOf } from "./estimate.js";
import { runs } from "./slices.js";
import { AFTER, BEFORE, isDifferential } from "./stored.js";

/**
 * @typedef {"samples" | "seconds" | "percent"} Unit
 *
 * @typedef {object} Amount  Outside a differential, only "after" is set.
 * @property {number} after
 * @property {number} before
 * @property {number} margin  Of the change.
 * @property {boolean} sure  Whether the change is more than noise.
 */

/** Weights are summed for each run, or all as one if no runs are compared. */
export const sumCount = isDifferential ? runs.length : 1;

const MOST_DECIMALS = 6;

/** @param {number} share  From 0 to 1, or NaN for a share of nothing. */
export const percentText = (share) => (100 * (share || 0)).toFixed(2);

/**
 * With commas.  toLocaleString() takes tens of milliseconds to start.
 * @param {number} count
 */
export const countText = (count) => String(count).replace(/\B(?=(\d{3})+$)/g, ",");

export class Measure {
  /**
   * @param {Unit} unit
   * @param {number[]} scales  By run, the amount that a weight of 1 stands for.
   * @param {number} grain  The weight by which chance moves a sum, one sample at a time.
   * @param {number[][]} selectedRuns  By side.
   */
  constructor(unit, scales, grain, selectedRuns) {
    this.unit = unit;
    this.scales = scales;
    this.grain = grain;
    this.selectedRuns = selectedRuns;
  }

  /**
   * What a weight of 1 in a run adds to the mean of its side.
   * @param {number} run
   */
  meanScale(run) {
    return this.scales[run] / (isDifferential ? this.selectedRuns[runs[run].side].length || 1 : 1);
  }

  /**
   * @param {Float64Array} sums  Has sumCount of them for each item.
   * @param {number} item
   * @returns {Amount}
   */
  amount(sums, item = 0) {
    if (!isDifferential)
      return { after: sums[item] * this.scales[0], before: 0, margin: 0, sure: false };
    const [after, before] = [AFTER, BEFORE].map((side) => this.#mean(sums, item, side));
    const margin = marginOf(after, before);
    const hasBoth = this.selectedRuns.every((list) => list.length);

    return { after: after.value, before: before.value, margin,
      sure: hasBoth && Math.abs(after.value - before.value) > margin };
  }

  /**
   * @param {Float64Array} sums
   * @param {number} item
   * @param {number} side
   */
  #mean(sums, item, side) {
    const selected = this.selectedRuns[side];
    const values = selected.map((run) => sums[item * sumCount + run] * this.scales[run]);
    const variance = selected.reduce((sum, run, i) => sum + values[i] * this.scales[run] * this.grain, 0);

    return meanOf(values, Math.max(variance, (this.scales[selected[0]] ?? 0) ** 2));
  }

  /**
   * A short time gets more decimals, so that it is not shown as nothing.
   * @param {number} value
   */
  text(value) {
    if (this.unit === "samples")
      return countText(value);
    if (this.unit === "percent")
      return value.toFixed(2);
    return value.toFixed(value && Math.abs(value) < 0.0005 ? MOST_DECIMALS : 3);
  }

  /** @param {number} value */
  textWithUnit(value) {
    const noun = value === 1 ? " sample" : " samples";

    return this.text(value) + { samples: noun, seconds: " s", percent: "%" }[this.unit];
  }

  /** @param {string} words  Of a column of amounts. */
  title(words) {
    return words + { samples: "", seconds: ", s", percent: ", %" }[this.unit];
  }

  /** @param {Amount} amount */
  changeText({ after, before, margin, sure }) {
    if (!after && !before)
      return this.text(0);
    return `${after > before ? "+" : ""}${this.text(after - before)} ` +
      (sure ? `± ${this.text(margin)}` : "noise");
  }

  /**
   * @param {Amount} amount
   * @param {number} whole  What its share is of, outside a differential.
   */
  describe(amount, whole) {
    return isDifferential ?
      `${this.textWithUnit(amount.before)} before, ${this.textWithUnit(amount.after)} after ` +
        `(${this.changeText(amount)})` :
      `${this.textWithUnit(amount.after)}, ${percentText(amount.after / whole)}%`;
  }
}

/**
 * How wide it is drawn.  Both sides count, so that code which has gone can be seen.
 * @param {Amount} amount
 */
export const sizeOf = (amount) => amount.after + amount.before;

/**
 * For sorting.  Noise comes below any change that is sure.
 * @param {Amount} amount
 */
export const importanceOf = ({ after, before, sure }) => Math.abs(after - before) * (sure ? 1 : 1e-12);
