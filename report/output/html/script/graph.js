/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The boxes of the flame graph, top-down or inverted.  A box is a run of rows, and is split into
 * its children only when someone asks for them.  So the work follows what is on the screen.
 */

import { ALL, functions, headingOf, Label } from "./labels.js";
import { sizeOf, sumCount } from "./measure.js";
import { indexesUpTo, lowerBound } from "./sort.js";

/**
 * @typedef {object} Box
 * @property {Label} label
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number} first  Its rows are those of Graph.order from here...
 * @property {number} end  ...to here.
 * @property {number} node  Of the tree, in a top-down graph.
 * @property {import("./measure.js").Amount} amount
 * @property {Box[] | null} children
 */

/** @type {(a: Box, b: Box) => number} */
const byName = (a, b) => Number(a.label.name > b.label.name) - Number(a.label.name < b.label.name);

/** @type {(a: Box, b: Box) => number} */
export const bySize = (a, b) => sizeOf(b.amount) - sizeOf(a.amount) || byName(a, b);

/**
 * @param {import("./rows.js").Rows} rows
 * @param {Float64Array} ofSample
 */
function weighRows({ length, members, starts }, ofSample) {
  const weights = new Float64Array(length);

  for (let row = 0; row < length; row++)
    for (let m = starts[row]; m < starts[row + 1]; m++)
      weights[row] += ofSample[members[m]];
  return weights;
}

/** @param {Float64Array} weights  Whole numbers, so that differences of the sums are exact. */
function prefixSumsOf(weights) {
  const sums = new Float64Array(weights.length + 1);

  for (let i = 0; i < weights.length; i++)
    sums[i + 1] = sums[i] + weights[i];
  return sums;
}

export class Graph {
  #sums = new Float64Array(sumCount);

  /**
   * @param {import("./rows.js").Rows} rows
   * @param {import("./weights.js").Weights} weights
   * @param {boolean} inverted
   */
  constructor(rows, weights, inverted) {
    this.rows = rows;
    this.measure = weights.measure;
    this.inverted = inverted;
    this.order = indexesUpTo(rows.length);
    this.weights = weighRows(rows, weights.ofSample);
    /* These serve only if the rows stay in order, and no runs are told apart. */
    this.prefixSums = inverted || sumCount > 1 ? null : prefixSumsOf(this.weights);
    /* In an inverted graph, each row's innermost frame that is not yet in a box. */
    this.unboxed = rows.node.slice(0, inverted ? rows.length : 0);
    this.root = this.#box(null, functions[ALL], 0, rows.length);
  }

  /** @param {Box} box */
  childrenOf(box) {
    box.children ??= (box.depth < this.rows.group.length ? this.#groups(box) :
      this.inverted ? this.#callers(box) : this.#callees(box)).sort(this.inverted ? bySize : byName);
    return box.children;
  }

  /**
   * The last box on a path of keys, as far as that exists.
   * @param {string[]} keys
   */
  follow(keys) {
    let box = this.root;

    for (const key of keys) {
      const child = this.childrenOf(box).find(({ label }) => label.key === key);

      if (!child)
        break;
      box = child;
    }
    return box;
  }

  /**
   * @param {Box | null} parent
   * @param {Label} label
   * @param {number} first
   * @param {number} end
   * @returns {Box}
   */
  #box(parent, label, first, end, node = 0) {
    const { order, weights, prefixSums, rows: { run } } = this;
    const sums = this.#sums.fill(0);

    if (prefixSums) {
      sums[0] = prefixSums[end] - prefixSums[first];
    } else {
      for (let i = first; i < end; i++)
        sums[run[order[i]]] += weights[order[i]];
    }
    return { label, parent, depth: parent ? parent.depth + 1 : 0, first, end, node,
      amount: this.measure.amount(sums), children: null };
  }

  /** @param {Box} box  Whose rows are still in their first order. */
  #groups(box) {
    const { context, group: { [box.depth]: attribute } } = this.rows;
    const children = [];

    for (let first = box.first, end = first; first < box.end; first = end) {
      while (end < box.end && attribute.ofContext[context[end]] === attribute.ofContext[context[first]])
        end++;
      children.push(this.#box(box, new Label(headingOf(attribute, context[first])), first, end));
    }
    return children;
  }

  /** @param {Box} box */
  #callees(box) {
    const { node, tree } = this.rows;
    const children = [];
    let end = lowerBound(node, box.first, box.end, box.node + 1);

    for (let child = box.node + 1; end < box.end; child = tree.end[child]) {
      const first = end;

      end = lowerBound(node, first, box.end, tree.end[child]);
      if (end > first)
        children.push(this.#box(box, functions[tree.fn[child]], first, end, child));
    }
    return children;
  }

  /** @param {Box} box  Whose rows this sorts by their next frames. */
  #callers(box) {
    const { tree } = this.rows;
    /** @type {Map<number, number[]>} */
    const rowsByFunction = new Map();
    const children = [];
    let first = box.first;

    for (const row of this.order.subarray(box.first, box.end)) {
      const fn = tree.fn[this.unboxed[row]];

      if (!rowsByFunction.get(fn)?.push(row))
        rowsByFunction.set(fn, [row]);
      this.unboxed[row] = tree.parent[this.unboxed[row]];
    }
    for (const [fn, list] of rowsByFunction) {
      this.order.set(list, first);
      if (fn !== ALL)
        children.push(this.#box(box, functions[fn], first, first + list.length));
      first += list.length;
    }
    return children;
  }
}

/**
 * From the root's child down to the box.
 * @param {Box} box
 */
export function keysOf(box) {
  const keys = [];

  for (; box.parent; box = box.parent)
    keys.push(box.label.key);
  return keys.reverse();
}
