/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The source and the instructions of the chosen function.  A line chosen in one shows in both. */

import { setText } from "./dom.js";
import { Grid, numberColumn } from "./grid.js";
import { baseName, functions } from "./labels.js";
import { memoize } from "./memo.js";
import { samples } from "./samples.js";
import { stored } from "./stored.js";
import { changeView, view } from "./view.js";

/**
 * @typedef {import("./stored.js").Listing} Listing
 * @typedef {import("./grid.js").Column<CodeRow>} CodeColumn
 *
 * @typedef {object} CodeRow
 * @property {string} place  A line's number or an address; "" for a heading or a gap.
 * @property {string} text
 * @property {number} line  Of the listing, from 1; or 0.
 * @property {number} amount
 * @property {string} [file]
 */

const TAB = " ".repeat(8);
const siteCount = stored.listings.reduce((count, { sites }) => count + sites.length, 1);

/** @type {import("./labels.js").Label | undefined} */
let listedFunction;

/** @type {{listing?: Listing, line?: number}} What was last scrolled to. */
let revealedCode = {};

/** @param {CodeRow} row */
function chooseLine({ line }) {
  changeView({ function: listedFunction?.key, line: line ? String(line) : "" });
}

const sourceGrid = new Grid("source", chooseLine);
const assemblyGrid = new Grid("assembly", chooseLine);

const amountsOfSites = memoize(
  /**
   * @param {import("./weights.js").Weights} weights
   * @param {import("./totals.js").Totals} totals
   */
  ({ ofSample, measure }, { hasSample }) => {
    const amounts = new Float64Array(siteCount);
    const scales = measure.scales.map((_, run) => measure.meanScale(run));

    for (let s = 0; s < samples.length; s++) {
      const amount = hasSample[s] * ofSample[s] * scales[samples.run[s]];

      amounts[samples.site[s]] += amount;
      amounts[samples.scriptSite[s]] += amount;
    }
    return amounts;
  });

/** @type {(text: string) => CodeRow} */
const codeHeading = (text) => ({ place: "", text, line: 0, amount: 0 });

/**
 * The rows that are shown, and those of them that are lines, by number.
 * @param {import("./stored.js").StoredFile[]} files
 */
function sourceRowsOf(files) {
  const lines = [codeHeading("(code with no line)")];
  /** @type {CodeRow[]} */
  const rows = [];

  for (const { name, found, lines: given } of files) {
    rows.push(codeHeading(found ? name : `${name} (not found; give its folder by --search-dirs)`));
    given.forEach(([number, text], i) => {
      if (i && number > given[i - 1][0] + 1)
        rows.push(codeHeading("..."));
      lines.push({ place: String(number), text, line: lines.length, amount: 0, file: name });
      rows.push(lines[lines.length - 1]);
    });
  }
  return { rows, lines };
}

/**
 * @param {Listing} listing
 * @param {Float64Array} amounts
 */
function codeRowsOf({ source, assembly, sites }, amounts) {
  const { rows, lines } = sourceRowsOf(Array.isArray(source) ? source : []);
  /** @type {CodeRow[]} */
  const instructions = (Array.isArray(assembly) ? assembly : [])
    .map(([place, text, line]) => ({ place, text, line, amount: 0 }));

  for (const [site, line, instruction] of sites) {
    lines[line].amount += amounts[site];
    if (instruction)
      instructions[instruction - 1].amount += amounts[site];
  }
  if (rows.length && lines[0].amount)
    rows.push(lines[0]);
  return { rows, lines, instructions };
}

/**
 * Where several functions share a name, the selection decides whose listing is shown.
 * @param {number} fn
 * @param {Float64Array} amounts
 */
function findListing(fn, amounts) {
  const heat = (/** @type {Listing} */ { sites }) => sites.reduce((sum, [site]) => sum + amounts[site], 0);

  return stored.listings.filter((listing) => listing.function === fn)
    .sort((a, b) => heat(b) - heat(a)).at(0);
}

/** @param {CodeRow[]} rows */
const hottestOf = (rows) => rows.reduce((best, row, i) => row.amount > rows[best].amount ? i : best, 0);

/**
 * @param {Grid<CodeRow>} grid
 * @param {CodeRow[]} items
 * @param {CodeColumn[]} columns  Those before the text.
 * @param {string} empty
 * @param {number} line
 */
function showRows(grid, items, columns, empty, line) {
  const most = items[hottestOf(items)]?.amount;
  const longest = items.reduce((width, { text }) => Math.max(width, text.replaceAll("\t", TAB).length), 0);

  grid.show({ items, empty, isSelected: (row) => line > 0 && row.line === line,
    columns: [...columns,
      { title: "", cell: ({ text }) => text, className: "text", width: `minmax(${longest + 2}ch, 1fr)` }],
    decorate(row, { amount, place }) {
      row.classList.toggle("heading", !place);
      row.style.setProperty("--heat", String(amount && 0.1 + 0.35 * amount / most));
    } });
}

/** @type {(title: string, cell: (row: CodeRow) => string, width: number) => CodeColumn} */
const placeColumn = (title, cell, width) => ({ title, cell, className: "place", width: `${width + 2}ch` });

/** @param {import("./selection.js").Selection} selection */
function whyNoListing({ totals, chosen }) {
  if (totals.list.some(({ fn, own }) => fn === chosen && own.after))
    return `The page has the code of the ${stored.mostListings} hottest functions; ` +
      "for this one, use tallyannotate.";
  return "This function has no samples of its own here.";
}

/** @param {import("./selection.js").Selection} selection */
export function showCode(selection) {
  const { measure, chosen } = selection;
  const amounts = amountsOfSites(selection.weights, selection.totals);
  const why = whyNoListing(selection);
  const listing = findListing(chosen, amounts) ?? { function: chosen, source: why, assembly: why, sites: [] };
  const { rows, lines, instructions } = codeRowsOf(listing, amounts);
  const line = lines[Number(view.line)]?.line ?? 0;
  const { file } = line ? lines[line] : rows[hottestOf(rows)] ?? {};
  const amountColumn = numberColumn(measure.title("Own"), (/** @type {CodeRow} */ { amount }) =>
    amount ? measure.text(amount) : "", "10ch");
  const lineOf = (/** @type {CodeRow} */ row) => !row.line ? "" :
    (lines[row.line].file === file ? "" : `${baseName(lines[row.line].file ?? "")}:`) + lines[row.line].place;
  const widest = (/** @type {(row: CodeRow) => string} */ cell) =>
    instructions.reduce((most, row) => Math.max(most, cell(row).length), "Address".length);

  listedFunction = functions[chosen];
  setText("file", file ?? "");
  showRows(sourceGrid, rows, [amountColumn, placeColumn("Line", ({ place }) => place, 5)],
    rows.length ? "" : String(listing.source), line);
  showRows(assemblyGrid, instructions, [amountColumn,
    placeColumn("Address", ({ place }) => place, widest(({ place }) => place)),
    placeColumn("Line", lineOf, widest(lineOf)),
  ], instructions.length ? "" : String(listing.assembly), line);
  if (listing === revealedCode.listing && line === revealedCode.line)
    return;
  for (const [grid, items] of /** @type {const} */ ([[sourceGrid, rows], [assemblyGrid, instructions]]))
    if (listing !== revealedCode.listing || document.activeElement !== grid.root)
      grid.reveal(line ? items.findIndex((row) => row.line === line) : hottestOf(items));
  revealedCode = { listing, line };
}
