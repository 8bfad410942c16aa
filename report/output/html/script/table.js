/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of the selection's functions. */

import { element } from "./dom.js";
import { Grid, nameColumn, numberColumn } from "./grid.js";
import { importanceOf, percentText, sizeOf } from "./measure.js";
import { isDifferential } from "./stored.js";
import { changeView, view } from "./view.js";

/**
 * @typedef {import("./totals.js").FunctionTotal} FunctionTotal
 *
 * @typedef {import("./grid.js").Column<FunctionTotal> & SortOrder} SortedColumn
 * @typedef {{key: string, value: (f: FunctionTotal) => number | string}} SortOrder
 */

/** @param {import("./labels.js").Label} label */
export const chooseFunction = (label) => changeView({ function: label.key, line: "" });

/** @type {Grid<FunctionTotal>} */
const functionGrid = new Grid("functions", ({ label }) => chooseFunction(label));

/** @type {Map<string, HTMLButtonElement>} They outlast each drawing, and so keep the focus. */
const sortButtons = new Map();

const PARTS = /** @type {const} */ ([["own", "Own"], ["total", "Total"]]);

let revealedFunction = -1;

/**
 * @param {import("./measure.js").Measure} measure
 * @param {import("./measure.js").Amount} amount
 */
export function changeCell(measure, amount) {
  const className = !amount.sure ? "faint" : amount.after > amount.before ? "grown" : "shrunk";

  return element("span", className, measure.changeText(amount));
}

/**
 * @param {import("./selection.js").Selection} selection
 * @returns {SortedColumn[]}
 */
function amountColumns({ measure, zoom }) {
  /** @type {(key: string, title: string, value: (f: FunctionTotal) => number) => SortedColumn} */
  const plain = (key, title, value) => ({ key, value,
    ...numberColumn(measure.title(title), (f) => measure.text(value(f)),
      isDifferential ? "8rem" : "5.5rem") });

  if (isDifferential) {
    return PARTS.flatMap(([part, title]) => [
      { key: part, value: (f) => importanceOf(f[part]),
        ...numberColumn(`${title} change`, (f) => changeCell(measure, f[part]), "9.5rem") },
      plain(`${part}-before`, `${title} before`, (f) => f[part].before),
      plain(`${part}-after`, `${title} after`, (f) => f[part].after),
    ]);
  }
  return [
    ...PARTS.map(([part, title]) => /** @type {SortedColumn} */ ({ key: part, value: (f) => f[part].after,
      ...numberColumn(`${title} %`, (/** @type {FunctionTotal} */ f) =>
        percentText(f[part].after / zoom.amount.after)) })),
    ...PARTS.map(([part, title]) => plain(`${part}-amount`, title, (f) => f[part].after)),
  ];
}

/** @param {SortedColumn} column */
function sortButton({ key, title }) {
  const button = sortButtons.get(key) ?? element("button");

  if (button.textContent !== title)
    button.replaceChildren(title);
  button.onclick = () => changeView({ sort: (view.sort || "own") === key ? `-${key}` : key });
  sortButtons.set(key, button);
  return button;
}

/** @param {import("./selection.js").Selection} selection */
export function showTable(selection) {
  const { totals, matches, chosen } = selection;
  /** @type {SortedColumn[]} */
  const columns = [
    { key: "name", value: (f) => f.label.name, ...nameColumn("Function", (f) => f.label.name) },
    ...amountColumns(selection),
    { key: "image", value: (f) => f.label.image, title: "Image", cell: (f) => f.label.image,
      className: "faint", width: "8rem" },
  ];
  const by = columns.find(({ key }) => key === view.sort.replace(/^-/, "")) ?? columns[1];
  const order = (by.className === "number") === view.sort.startsWith("-") ? 1 : -1;
  const items = totals.list.filter(({ fn }) => !matches || matches.has[fn])
    .map((f) => ({ f, value: by.value(f) }))
    .sort((a, b) => a.value === b.value ? sizeOf(b.f.total) - sizeOf(a.f.total) :
      a.value > b.value ? order : -order)
    .map(({ f }) => f);

  functionGrid.show({
    columns: columns.map((column) => ({ ...column, title: sortButton(column),
      sorted: column !== by ? undefined : order > 0 ? "ascending" : "descending" })),
    items,
    isSelected: ({ fn }) => fn === chosen,
    decorate: (row, { label }) => row.title = `${label.name}\n${label.path}`,
    empty: totals.list.length ? "No function matches the search." : "No samples are selected.",
  });
  if (chosen !== revealedFunction)
    functionGrid.reveal(items.findIndex(({ fn }) => fn === chosen));
  revealedFunction = chosen;
}
