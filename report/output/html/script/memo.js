/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Saves work that a step of the view has not made stale. */

/**
 * A function that keeps its last result for as long as its arguments are the very same.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...args: Arguments) => Result} compute
 * @returns {(...args: Arguments) => Result}
 */
export function memoize(compute) {
  /** @type {{args: Arguments, result: Result} | undefined} */
  let last;

  return (...args) => {
    if (!last || last.args.some((arg, i) => arg !== args[i]))
      last = { args, result: compute(...args) };
    return last.result;
  };
}
