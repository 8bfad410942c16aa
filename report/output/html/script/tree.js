/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All stacks as one tree of functions, with the frames of scripts, native ones, or both. */

import { ALL, functions, NO_SCRIPT } from "./labels.js";
import { samples, storedFrames } from "./samples.js";

/**
 * @typedef {"mixed" | "script" | "native"} FramesKind
 *
 * @typedef {object} Tree  Nodes are numbered in preorder: those under n are from n + 1 to end[n].
 * @property {number} size
 * @property {number} height
 * @property {Int32Array} fn
 * @property {Int32Array} parent
 * @property {Int32Array} end
 * @property {Uint8Array} recurs  Whether the node's function is also among its callers.
 * @property {Int32Array} ofSample
 */

/** Merges equal paths.  As in libdb's stack_tree, a node that follows its parent needs no hashing. */
class Trie {
  /** @param {number} room */
  constructor(room) {
    this.size = 1;
    this.parent = new Int32Array(room);
    this.fn = new Int32Array(room).fill(ALL, 0, 1);
    this.shift = Math.clz32(room) - 1;
    this.slots = new Int32Array(2 ** (32 - this.shift));
  }

  /**
   * @param {number} parent
   * @param {number} fn
   */
  child(parent, fn) {
    if (parent + 1 < this.size) {
      let slot = Math.imul(Math.imul(parent, 0x9e3779b1) ^ fn, 0x85ebca6b) >>> this.shift;

      if (this.parent[parent + 1] === parent && this.fn[parent + 1] === fn)
        return parent + 1;
      for (let n; (n = this.slots[slot]); slot = (slot + 1) & (this.slots.length - 1))
        if (this.parent[n] === parent && this.fn[n] === fn)
          return n;
      this.slots[slot] = this.size;
    }
    this.parent[this.size] = parent;
    this.fn[this.size] = fn;
    return this.size++;
  }
}

/**
 * Fills the trie, and returns the node of each sample.
 * @param {Trie} trie
 * @param {FramesKind} kind
 */
function mergeFrames(trie, kind) {
  const { parent, fn } = storedFrames;
  const isKept = Uint8Array.from(functions, (f) =>
    Number(kind === "mixed" || f.kind === "mark" || (f.kind === "script") === (kind === "script")));
  const nodes = new Int32Array(fn.length);

  for (let frame = 1; frame < fn.length; frame++) {
    const above = nodes[parent[frame]];

    nodes[frame] = isKept[fn[frame]] ? trie.child(above, fn[frame]) : above;
  }
  return samples.frame.map((frame) =>
    kind === "script" && functions[trie.fn[nodes[frame]]].kind !== "script" ?
      trie.child(0, NO_SCRIPT) : nodes[frame]);
}

/**
 * Fills the tree from the trie, and returns the number that each node of that has there.
 * @param {Tree} tree
 * @param {Trie} trie
 */
function numberInPreorder(tree, trie) {
  const numbers = new Int32Array(trie.size);
  const sizes = new Int32Array(trie.size).fill(1);

  for (let n = trie.size - 1; n > 0; n--)
    sizes[trie.parent[n]] += sizes[n];
  /* Each end grows as the node's children are placed. */
  tree.fn[0] = ALL;
  tree.end[0] = 1;
  for (let n = 1; n < trie.size; n++) {
    const parent = numbers[trie.parent[n]];
    const number = numbers[n] = tree.end[parent];

    tree.end[parent] += sizes[n];
    tree.end[number] = number + 1;
    tree.parent[number] = parent;
    tree.fn[number] = trie.fn[n];
  }
  return numbers;
}

/** @param {Tree} tree */
function findRecursionAndHeight(tree) {
  const insideUntil = new Int32Array(functions.length);
  const open = [];

  for (let n = 0; n < tree.size; n++) {
    if (n < insideUntil[tree.fn[n]])
      tree.recurs[n] = 1;
    else
      insideUntil[tree.fn[n]] = tree.end[n];
    while (open.length && open[open.length - 1] <= n)
      open.pop();
    tree.height = Math.max(tree.height, open.push(tree.end[n]));
  }
}

/** @param {FramesKind} kind */
export function buildTree(kind) {
  const trie = new Trie(storedFrames.fn.length + 1);
  const leaves = mergeFrames(trie, kind);
  const { size } = trie;
  /** @type {Tree} */
  const tree = { size, height: 0, fn: new Int32Array(size), parent: new Int32Array(size),
    end: new Int32Array(size), recurs: new Uint8Array(size), ofSample: leaves };
  const numbers = numberInPreorder(tree, trie);

  tree.ofSample = leaves.map((n) => numbers[n]);
  findRecursionAndHeight(tree);
  return tree;
}
