/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a view to the one selection that every part of the page shows. */

import { Graph } from "./graph.js";
import { functions } from "./labels.js";
import { importanceOf, sizeOf } from "./measure.js";
import { memoize } from "./memo.js";
import { buildRows } from "./rows.js";
import { isDifferential } from "./stored.js";
import { totalsIn } from "./totals.js";
import { buildTree } from "./tree.js";
import { weigh } from "./weights.js";

/**
 * A name that was pasted, such as "operator()", matches itself whatever it means as an expression.
 * @param {string} text
 */
function findMatches(text) {
  const lower = text.toLowerCase();
  /** @type {RegExp | null} */
  let pattern = null;

  if (!text)
    return null;
  try {
    pattern = new RegExp(text, "i");
  } catch {
    /* It is then only text. */
  }
  const test = (/** @type {import("./labels.js").Label} */ { kind, name, image }) => kind !== "mark" &&
    [name, image].some((part) => pattern?.test(part) || part.toLowerCase().includes(lower));

  return { test, has: Uint8Array.from(functions, (f) => Number(test(f))), isExpression: pattern !== null };
}

/**
 * The function with this key; or else the one with the most time of its own, or the most change.
 * @param {import("./totals.js").Totals} totals
 * @param {string} key
 */
function findChosen({ list }, key) {
  const fn = key ? functions.findIndex((label) => label.key === key) : -1;
  const rank = isDifferential ? importanceOf : sizeOf;

  if (fn >= 0 || !list.length)
    return fn;
  return list.reduce((best, f) => rank(f.own) > rank(best.own) ? f : best).fn;
}

const stages = {
  tree: memoize(buildTree),
  rows: memoize(buildRows),
  weights: memoize(weigh),
  graph: memoize(/** @param {ConstructorParameters<typeof Graph>} args */ (...args) => new Graph(...args)),
  totals: memoize(totalsIn),
  matches: memoize(findMatches),
};

/** @param {import("./view.js").View} view */
export function select(view) {
  const rows = stages.rows(stages.tree(view.frames), view.group);
  const weights = stages.weights(view.time, view.compare, view.filter, view.range);
  const graph = stages.graph(rows, weights, view.graph === "inverted");
  const zoom = graph.follow(view.zoom);
  const totals = stages.totals(graph, zoom.first, zoom.end);

  return { rows, weights, measure: weights.measure, graph, zoom, totals,
    matches: stages.matches(view.search), chosen: findChosen(totals, view.function) };
}

/** @typedef {ReturnType<typeof select>} Selection */
