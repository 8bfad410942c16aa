/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The menus, the search, and the line that says what is selected. */

import { byId, element, setText } from "./dom.js";
import { choosableAttributes } from "./labels.js";
import { countText, percentText } from "./measure.js";
import { describeRange } from "./slices.js";
import { isDifferential } from "./stored.js";
import { amountThrough } from "./totals.js";
import { changeView, choices, view } from "./view.js";

/** @type {Record<string, string>} */
const OPTION_TITLES = { "": "none", "cpu": "CPU", "off-cpu": "off-CPU" };

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const menuOf = (/** @type {string} */ name) => /** @type {HTMLSelectElement} */ (byId(`${name}-menu`));
const MENUS = /** @type {(keyof typeof choices)[]} */ (Object.keys(choices));

/**
 * @param {HTMLSelectElement} menu
 * @param {string[]} values
 */
function fillMenu(menu, values) {
  const titles = menu === menuOf("time") ? OPTION_TITLES : { "": OPTION_TITLES[""] };

  menu.append(...values.map((value) => new Option(titles[value] ?? value, value)));
}

/* Other frames, groups or directions make other boxes, so a zoom does not outlast them. */
for (const name of MENUS) {
  const menu = menuOf(name);
  const cleared = { frames: { zoom: [], function: "", line: "" }, graph: { zoom: [] } }[String(name)];

  fillMenu(menu, choices[name]);
  menu.labels[0].hidden = choices[name].length < 2;
  menu.addEventListener("change", () => changeView({ [name]: menu.value, ...cleared }));
}

/** One for each level of groups.  Those in use are shown, and one more. */
const groupMenus = choosableAttributes.map((_, level) => {
  const menu = element("select");

  fillMenu(menu, ["", ...choosableAttributes]);
  menu.setAttribute("aria-label", level ? "Then group by" : "Group by");
  menu.addEventListener("change", () =>
    changeView({ group: [...new Set(groupMenus.map(({ value }) => value))].filter(Boolean), zoom: [] }));
  return menu;
});

byId("group").append(...groupMenus);
byId("group").hidden = !groupMenus.length;
searchBox.addEventListener("input", () => changeView({ search: searchBox.value }, "search"));
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== searchBox && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    searchBox.select();
  }
});

/** @param {import("./selection.js").Selection} selection */
function describeMatches({ matches, totals, zoom, measure }) {
  if (!matches)
    return "";
  const count = totals.list.filter(({ fn }) => matches.has[fn]).length;
  const [after, before] = amountThrough(totals, matches.has);
  const found = `${countText(count)} function${count === 1 ? "" : "s"}`;
  const amount = isDifferential ?
    `${measure.textWithUnit(before)} before, ${measure.textWithUnit(after)} after` :
    `${percentText(after / zoom.amount.after)}% of the selection`;

  return (count ? `${found}, ${amount}` :
    `Nothing matches${matches.has.includes(1) ? " in the selection" : ""}`) +
    (matches.isExpression ? "" : " (as text, since this is no regular expression)");
}

/**
 * A part of the selection, as a button that removes it.
 * @param {string} text
 * @param {Partial<import("./view.js").View>} without
 */
function chip(text, without) {
  const button = element("button", "chip", element("span", "", text));

  button.title = `Remove ${text}`;
  button.addEventListener("click", () => {
    changeView(without);
    byId("selection").focus();
  });
  return button;
}

/** @param {import("./selection.js").Selection} selection */
export function showControls(selection) {
  const { measure, zoom, weights } = selection;

  for (const name of MENUS)
    menuOf(name).value = view[name];
  groupMenus.forEach((menu, level) => {
    menu.value = view.group[level] ?? "";
    menu.hidden = level > view.group.length;
    for (const option of menu.options)
      option.disabled = option.value !== menu.value && view.group.includes(option.value);
  });
  if (searchBox.value !== view.search)
    searchBox.value = view.search;
  setText("matched", describeMatches(selection));
  setText("selected", measure.describe(zoom.amount, weights.whole) +
    (isDifferential && measure.unit === "seconds" ? ", in each run" : ""));
  byId("chips").replaceChildren(
    ...view.filter.map((pair) => chip(pair.join(":"), { filter: view.filter.filter((p) => p !== pair) })),
    ...view.range ? [chip(describeRange(view.range), { range: null })] : [],
    ...zoom.parent ? [chip(`zoom: ${zoom.label.name}`, { zoom: [] })] : []);
}
