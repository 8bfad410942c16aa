/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A row is the samples of one group, stack and run.  Rows are in that order. */

import { attributeNamed } from "./labels.js";
import { samples, valuesOfSamples } from "./samples.js";
import { runs } from "./slices.js";
import { indexesUpTo, sortByKeys } from "./sort.js";

/**
 * @typedef {object} Rows
 * @property {import("./tree.js").Tree} tree
 * @property {import("./labels.js").Attribute[]} group
 * @property {number} length
 * @property {Int32Array} node
 * @property {Int32Array} run
 * @property {Int32Array} context  Of any of the row's samples.
 * @property {Int32Array} members  The samples, row by row.
 * @property {Int32Array} starts  Of each row among those, and then their end.
 */

/**
 * @param {import("./tree.js").Tree} tree
 * @param {string[]} names  Of the attributes to group by.
 * @returns {Rows}
 */
export function buildRows(tree, names) {
  const group = names.map(attributeNamed);
  const keys = [...names.map(valuesOfSamples), tree.ofSample, samples.run];
  const limits = [...group.map(({ values }) => values.length), tree.size, runs.length];
  const order = keys.reduceRight((indexes, key, k) => sortByKeys(indexes, key, limits[k]).sorted,
    indexesUpTo(samples.length));
  const column = () => new Int32Array(samples.length);
  const rows = { tree, group, length: 0, node: column(), run: column(), context: column(),
    members: order, starts: new Int32Array(samples.length + 1) };

  for (let i = 0; i < order.length; i++) {
    const s = order[i];
    let isNew = i === 0;

    for (let k = 0; k < keys.length && !isNew; k++)
      isNew = keys[k][s] !== keys[k][order[i - 1]];
    if (isNew) {
      rows.node[rows.length] = tree.ofSample[s];
      rows.run[rows.length] = samples.run[s];
      rows.context[rows.length++] = samples.context[s];
    }
    rows.starts[rows.length] = i + 1;
  }
  return rows;
}
