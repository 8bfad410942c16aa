/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each function has of the rows in a box: its own, with its callees, and by caller and callee. */

import { ALL, functions } from "./labels.js";
import { sumCount } from "./measure.js";
import { runs } from "./slices.js";
import { stored } from "./stored.js";

/**
 * @typedef {object} FunctionTotal
 * @property {number} fn
 * @property {import("./labels.js").Label} label
 * @property {import("./measure.js").Amount} own
 * @property {import("./measure.js").Amount} total
 *
 * @typedef {object} Totals
 * @property {import("./tree.js").Tree} tree
 * @property {Uint8Array} hasRow
 * @property {Float64Array[]} ofNode  By side, the amount in each node and all under it.
 * @property {FunctionTotal[]} list  Of the functions that have any.
 *
 * @typedef {{fn: number, amounts: number[]}} Neighbour  Its amounts are by side.
 */

/**
 * @param {import("./graph.js").Graph} graph
 * @param {import("./graph.js").Box} box
 * @returns {Totals}
 */
export function totalsIn(graph, box) {
  const { rows, rows: { tree }, order, weights, measure } = graph;
  const own = new Float64Array(functions.length * sumCount);
  const total = new Float64Array(functions.length * sumCount);
  const isMet = new Uint8Array(functions.length);
  const hasRow = new Uint8Array(rows.length);
  const ofNode = stored.sides.map(() => new Float64Array(tree.size));
  const pending = new Float64Array(tree.size);

  for (let run = 0; run < sumCount; run++) {
    const ofSide = ofNode[runs[run].side];
    const scale = measure.meanScale(run);

    for (let i = box.first; i < box.end; i++) {
      const row = order[i];

      if (rows.run[row] !== run)
        continue;
      hasRow[row] = 1;
      pending[rows.node[row]] += weights[row];
      own[tree.fn[rows.node[row]] * sumCount + run] += weights[row];
    }
    for (let n = tree.size - 1; n > 0; n--) {
      const weight = pending[n];

      if (weight === 0)
        continue;
      pending[n] = 0;
      pending[tree.parent[n]] += weight;
      ofSide[n] += weight * scale;
      isMet[tree.fn[n]] = 1;
      if (!tree.recurs[n])
        total[tree.fn[n] * sumCount + run] += weight;
    }
  }
  const list = functions.flatMap((label, fn) => !isMet[fn] || label.kind === "mark" ? [] :
    { fn, label, own: measure.amount(own, fn), total: measure.amount(total, fn) });

  return { tree, hasRow, ofNode, list };
}

/**
 * The functions that call this one, or that it calls.  A stack counts once for each of them.
 * @param {Totals} totals
 * @param {number} fn
 * @param {"callers" | "callees"} which
 */
export function neighboursOf({ tree, ofNode }, fn, which) {
  /** @type {Map<number, Neighbour & {countedUntil: number}>} */
  const found = new Map();
  const wantsCallers = which === "callers";

  for (let n = 1; n < tree.size; n++) {
    if (tree.fn[wantsCallers ? n : tree.parent[n]] !== fn)
      continue;
    const other = tree.fn[wantsCallers ? tree.parent[n] : n];
    const neighbour = found.get(other) ?? { fn: other, amounts: ofNode.map(() => 0), countedUntil: 0 };

    if (other === ALL || n < neighbour.countedUntil)
      continue;
    for (let side = 0; side < ofNode.length; side++)
      neighbour.amounts[side] += ofNode[side][n];
    neighbour.countedUntil = tree.end[n];
    found.set(other, neighbour);
  }
  return [...found.values()].filter(({ amounts }) => amounts.some((amount) => amount > 0));
}

/**
 * By side, the amount in the stacks that pass through any of some functions.
 * @param {Totals} totals
 * @param {Uint8Array} isWanted  For each function.
 */
export function amountThrough({ tree, ofNode }, isWanted) {
  return ofNode.map((amounts) => {
    let sum = 0;

    for (let n = 1; n < tree.size; n = isWanted[tree.fn[n]] || !amounts[n] ? tree.end[n] : n + 1)
      sum += isWanted[tree.fn[n]] ? amounts[n] : 0;
    return sum;
  });
}
