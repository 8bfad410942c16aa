/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each function has of the rows in a box: its own, with its callees, and by caller and callee. */

import { ALL, functions } from "./labels.js";
import { sizeOf, sumCount } from "./measure.js";
import { memoize } from "./memo.js";
import { runs } from "./slices.js";

/**
 * @typedef {object} FunctionTotal
 * @property {number} fn
 * @property {import("./labels.js").Label} label
 * @property {import("./measure.js").Amount} own
 * @property {import("./measure.js").Amount} total
 *
 * @typedef {object} Reached  The nodes that one run's stacks pass through, in preorder.
 * @property {number} side
 * @property {number} scale  From a weight to its part in the side's amount.
 * @property {Int32Array} nodes
 * @property {Float64Array} weights  Of each of those and all under it.
 *
 * @typedef {object} Totals
 * @property {import("./tree.js").Tree} tree
 * @property {Uint8Array} hasSample
 * @property {Reached[]} reached
 * @property {FunctionTotal[]} list  Of the functions that have any.
 *
 * @typedef {{fn: number, amounts: number[]}} Neighbour  Its amounts are by side.
 */

/**
 * Room for each node of a tree.  Between uses, "pending" is all 0 but for the root.
 * @param {number} size
 */
function makeScratch(size) {
  return { pending: new Float64Array(size), nodes: new Int32Array(size), weights: new Float64Array(size) };
}

const scratchFor = memoize(makeScratch);

/**
 * @param {import("./graph.js").Graph} graph
 * @param {number} first
 * @param {number} end
 */
function markSamples({ order, rows: { members, starts } }, first, end) {
  const hasSample = new Uint8Array(members.length);

  if (end - first === order.length)
    return hasSample.fill(1);
  for (let i = first; i < end; i++)
    for (let m = starts[order[i]]; m < starts[order[i] + 1]; m++)
      hasSample[members[m]] = 1;
  return hasSample;
}

/**
 * Adds the weights of one run's rows to their nodes, and to the functions of those.
 * @param {import("./graph.js").Graph} graph
 * @param {number} first
 * @param {number} end
 * @param {number} run
 * @param {Float64Array} own
 */
function addOwn({ rows, rows: { tree }, order, weights }, first, end, run, own) {
  const { pending } = scratchFor(tree.size);

  for (let i = first; i < end; i++) {
    const row = order[i];
    const weight = rows.run[row] === run ? weights[row] : 0;

    pending[rows.node[row]] += weight;
    own[tree.fn[rows.node[row]] * sumCount + run] += weight;
  }
}

/**
 * Carries those weights up to the root, and adds them to the functions on the way.
 * @param {import("./tree.js").Tree} tree
 * @param {number} run
 * @param {Float64Array} total
 * @returns {number} Where the nodes that were reached start, in the scratch arrays.
 */
function addTotals({ size, parent, fn, recurs }, run, total) {
  const { pending, nodes, weights } = scratchFor(size);
  let first = size;

  for (let n = size - 1; n > 0; n--) {
    const weight = pending[n];

    if (weight === 0)
      continue;
    pending[n] = 0;
    pending[parent[n]] += weight;
    nodes[--first] = n;
    weights[first] = weight;
    total[fn[n] * sumCount + run] += recurs[n] ? 0 : weight;
  }
  return first;
}

/**
 * The result holds until the next call, as its last run stays in the scratch arrays.
 * @param {import("./graph.js").Graph} graph
 * @param {number} first  A box's rows are from here...
 * @param {number} end  ...to here.
 * @returns {Totals}
 */
export function totalsIn(graph, first, end) {
  const { rows: { tree }, measure } = graph;
  const { nodes, weights } = scratchFor(tree.size);
  const own = new Float64Array(functions.length * sumCount);
  const total = new Float64Array(functions.length * sumCount);
  const reached = runs.slice(0, sumCount).map(({ side }, run) => {
    addOwn(graph, first, end, run, own);
    const at = addTotals(tree, run, total);
    const take = run + 1 < sumCount ? "slice" : "subarray";

    return { side, scale: measure.meanScale(run), nodes: nodes[take](at), weights: weights[take](at) };
  });
  const list = functions
    .map((label, fn) => ({ fn, label, own: measure.amount(own, fn), total: measure.amount(total, fn) }))
    .filter((f) => f.label.kind !== "mark" && sizeOf(f.total));

  return { tree, hasSample: markSamples(graph, first, end), reached, list };
}

/**
 * The indexes of those of some nodes that are calls from one function, or to one.
 * @param {import("./tree.js").Tree} tree
 * @param {Int32Array} nodes
 * @param {number} wanted
 * @param {boolean} isCallee
 */
function findCalls({ fn, parent }, nodes, wanted, isCallee) {
  const indexes = [];

  for (let i = 0; i < nodes.length; i++)
    if (fn[isCallee ? nodes[i] : parent[nodes[i]]] === wanted)
      indexes.push(i);
  return indexes;
}

/**
 * The functions that call this one, or that it calls.  A stack counts once for each of them.
 * @param {Totals} totals
 * @param {number} fn
 * @param {"callers" | "callees"} which
 */
export function neighboursOf({ tree, reached }, fn, which) {
  /** @type {Map<number, Neighbour>} */
  const found = new Map();
  const wantsCallers = which === "callers";

  for (const { side, scale, nodes, weights } of reached) {
    const countedUntil = new Int32Array(functions.length);

    for (const i of findCalls(tree, nodes, fn, wantsCallers)) {
      const other = tree.fn[wantsCallers ? tree.parent[nodes[i]] : nodes[i]];
      const neighbour = found.get(other) ?? { fn: other, amounts: [0, 0] };

      if (other === ALL || nodes[i] < countedUntil[other])
        continue;
      neighbour.amounts[side] += weights[i] * scale;
      countedUntil[other] = tree.end[nodes[i]];
      found.set(other, neighbour);
    }
  }
  return [...found.values()];
}

/**
 * By side, the amount in the stacks that pass through any of some functions.
 * @param {Totals} totals
 * @param {Uint8Array} isWanted  For each function.
 */
export function amountThrough({ tree, reached }, isWanted) {
  const amounts = [0, 0];

  for (const { side, scale, nodes, weights } of reached) {
    for (let i = 0, countedUntil = 0; i < nodes.length; i++) {
      if (nodes[i] >= countedUntil && isWanted[tree.fn[nodes[i]]]) {
        amounts[side] += weights[i] * scale;
        countedUntil = tree.end[nodes[i]];
      }
    }
  }
  return amounts;
}
