/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorting and searching, for arrays of indexes. */

/** @param {number} count */
export function indexesUpTo(count) {
  const indexes = new Int32Array(count);

  for (let i = 0; i < count; i++)
    indexes[i] = i;
  return indexes;
}

/**
 * A stable counting sort.  Those with key k end up from starts[k] to starts[k + 1].
 * @param {Int32Array} indexes
 * @param {Int32Array} keys  For each index, a number below the limit.
 * @param {number} limit
 */
export function sortByKeys(indexes, keys, limit) {
  const starts = new Int32Array(limit + 2);
  const sorted = new Int32Array(indexes.length);

  for (let i = 0; i < indexes.length; i++)
    starts[keys[indexes[i]] + 2]++;
  for (let key = 2; key <= limit; key++)
    starts[key] += starts[key - 1];
  for (let i = 0; i < indexes.length; i++)
    sorted[starts[keys[indexes[i]] + 1]++] = indexes[i];
  return { sorted, starts };
}

/**
 * The first place in a sorted range that has at least this value; or the range's end.
 * @param {Int32Array} values
 * @param {number} first
 * @param {number} end
 * @param {number} value
 */
export function lowerBound(values, first, end, value) {
  while (first < end) {
    const middle = (first + end) >>> 1;

    if (values[middle] < value)
      first = middle + 1;
    else
      end = middle;
  }
  return first;
}
