/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The callers and the callees of the chosen function. */

import { setText } from "./dom.js";
import { Grid, nameColumn, numberColumn } from "./grid.js";
import { functions } from "./labels.js";
import { percentText } from "./measure.js";
import { AFTER, BEFORE, isDifferential } from "./stored.js";
import { chooseFunction } from "./table.js";
import { neighboursOf } from "./totals.js";

/** @typedef {import("./totals.js").Neighbour} Neighbour */

/** @param {Neighbour} neighbour */
function followNeighbour({ fn }) {
  if (functions[fn].kind !== "mark")
    chooseFunction(functions[fn]);
}

const NEIGHBOURS = /** @type {const} */ ([
  { which: "callers", title: "Caller", empty: "No stack shows a caller.",
    grid: new Grid("callers", followNeighbour) },
  { which: "callees", title: "Callee", empty: "No stack shows a callee.",
    grid: new Grid("callees", followNeighbour) },
]);

/** @param {import("./selection.js").Selection} selection */
export function showNeighbours({ totals, chosen, measure, zoom }) {
  const found = totals.list.find(({ fn }) => fn === chosen);
  const whole = found?.total.after ?? 0;
  /** @type {(title: string, side: number) => import("./grid.js").Column<Neighbour>} */
  const amountColumn = (title, side) =>
    numberColumn(measure.title(title), ({ amounts }) => measure.text(amounts[side]));
  /** @type {import("./grid.js").Column<Neighbour>[]} */
  const numbers = isDifferential ? [amountColumn("Before", BEFORE), amountColumn("After", AFTER)] :
    [numberColumn("Share %", ({ amounts }) => percentText(amounts[AFTER] / whole)),
      amountColumn("Total", AFTER)];
  const size = (/** @type {Neighbour} */ { amounts }) => amounts[AFTER] + amounts[BEFORE];

  setText("chosen", functions[chosen]?.name ?? "No function");
  setText("chosen-total", !found ? "It is not in the selection." :
    `Total ${measure.describe(found.total, zoom.amount.after)}; ` +
      `own ${measure.describe(found.own, zoom.amount.after)}`);
  for (const { which, title, empty, grid } of NEIGHBOURS) {
    grid.show({
      columns: [nameColumn(title, ({ fn }) => functions[fn].name), ...numbers],
      items: neighboursOf(totals, chosen, which).sort((a, b) => size(b) - size(a)),
      decorate: (row, { fn }) => row.title = `${functions[fn].name}\n${functions[fn].path}`,
      empty,
    });
  }
}
