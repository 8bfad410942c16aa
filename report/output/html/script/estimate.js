/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells a change from noise, by Welch's t-test at 95%.  This is the method of model/estimate.h,
 * repeated here because it has to follow the reader's selection.  A test holds the two together.
 */

/** @typedef {{value: number, variance: number, freedom: number}} Mean */

const ASSUMED_SPREAD = 0.05;
const STUDENT_FOR_FEW = [12.706, 4.303, 3.182, 2.776];

/**
 * @param {number[]} values  One for each run.
 * @param {number} samplingVariance  Of their sum.
 * @returns {Mean}
 */
export function meanOf(values, samplingVariance) {
  const n = Math.max(values.length, 1);
  const value = values.reduce((sum, x) => sum + x, 0) / n;
  const variance = samplingVariance / n ** 2 + (n > 1 ? 0 : (ASSUMED_SPREAD * value) ** 2);
  const spread = n > 1 ? values.reduce((sum, x) => sum + (x - value) ** 2, 0) / (n - 1) / n : 0;

  return spread > variance ? { value, variance: spread, freedom: n - 1 } :
    { value, variance, freedom: Infinity };
}

/**
 * The 97.5th percentile of Student's distribution.
 * @param {number} freedom  At least 1.
 */
function student(freedom) {
  const whole = Math.floor(freedom);

  if (whole >= STUDENT_FOR_FEW.length)
    return 1.96 + 2.4 / freedom + 3.3 / freedom ** 2;
  const [low, high] = STUDENT_FOR_FEW.slice(whole - 1);

  return low + (high - low) * (freedom - whole);
}

/**
 * Half the width of the interval of their difference.
 * @param {Mean} a
 * @param {Mean} b
 */
export function marginOf(a, b) {
  const variance = a.variance + b.variance;
  const uncertainty = a.variance ** 2 / a.freedom + b.variance ** 2 / b.freedom;

  return student(uncertainty ? Math.max(variance ** 2 / uncertainty, 1) : Infinity) * Math.sqrt(variance);
}
