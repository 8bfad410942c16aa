/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A table of any length.  Only the rows in sight are in the document.  It is one stop for Tab:
 * the arrows move a cursor, and Enter, Space or a click chooses a row.
 */

import { byId, element, onKey, setAttribute } from "./dom.js";

const GRID_ROW = 22; /* as --row in page.css */
const ROWS_BEYOND_SIGHT = 4;

/**
 * @template Item
 * @typedef {object} Column
 * @property {string | Node} title
 * @property {string} width  As in grid-template-columns.
 * @property {string} className
 * @property {(item: Item) => string | Node} cell
 * @property {string} [sorted]  As in aria-sort.
 */

/**
 * @template Item
 * @typedef {object} GridContent
 * @property {Column<Item>[]} columns
 * @property {Item[]} items
 * @property {(item: Item) => boolean} [isSelected]
 * @property {(row: HTMLElement, item: Item) => void} [decorate]
 * @property {string} [empty]  What it says if there are no items.
 */

/**
 * Gives an element this many children.  It keeps those that it has, which saves laying them out.
 * @param {HTMLElement} parent
 * @param {number} count
 * @param {string} role
 */
function fitChildren(parent, count, role) {
  while (parent.childElementCount > count)
    parent.lastChild?.remove();
  while (parent.childElementCount < count)
    parent.appendChild(element("div")).setAttribute("role", role);
  return /** @type {HTMLElement[]} */ ([...parent.children]);
}

/**
 * @param {HTMLElement} cell
 * @param {string} className
 * @param {string | Node} content
 */
function fillCell(cell, className, content) {
  setAttribute(cell, "class", className);
  if (content !== (typeof content === "string" ? cell.textContent : cell.firstChild))
    cell.replaceChildren(content);
}

/** @template Item */
export class Grid {
  /** @type {GridContent<Item>} */
  #content = { columns: [], items: [] };
  #head = element("div", "row head");
  #body = element("div", "body");
  #message = element("p", "message");
  #cursor = 0;

  /* Kept here because each look at the element's own would lay the page out again. */
  #scrollTop = 0;
  #room = 0;

  /**
   * @param {string} id
   * @param {(item: Item) => void} choose
   */
  constructor(id, choose) {
    this.root = byId(id);
    this.choose = choose;
    this.#head.setAttribute("role", "row");
    this.#body.setAttribute("role", "rowgroup");
    this.root.append(this.#head, this.#body, this.#message);
    this.root.addEventListener("scroll", () => this.#measure());
    this.#body.addEventListener("click", (event) => this.#click(event));
    onKey(this.root, ({ key }) => this.#press(key));
    new ResizeObserver(() => this.#measure()).observe(this.root);
  }

  /** @param {GridContent<Item>} content */
  show(content) {
    const { columns, items } = content;

    this.#content = content;
    this.#cursor = Math.max(Math.min(this.#cursor, items.length - 1), 0);
    this.root.style.setProperty("--columns", columns.map(({ width }) => width).join(" "));
    this.root.setAttribute("aria-rowcount", String(items.length + 1));
    fitChildren(this.#head, columns.length, "columnheader").forEach((cell, i) => {
      fillCell(cell, columns[i].className, columns[i].title);
      setAttribute(cell, "aria-sort", columns[i].sorted ?? "none");
    });
    this.root.classList.toggle("empty", !items.length);
    this.#message.textContent = items.length ? "" : content.empty ?? "";
    this.#body.style.height = `${items.length * GRID_ROW}px`;
    this.#drawRows();
  }

  /**
   * Puts the cursor on a row, and brings that to the middle unless it is in sight.
   * @param {number} index  Ignored if it is -1.
   */
  reveal(index) {
    const top = index * GRID_ROW;

    if (index < 0)
      return;
    this.#cursor = index;
    if (top < this.#scrollTop || top + GRID_ROW > this.#scrollTop + this.#room)
      this.#scrollTo(top - this.root.clientHeight / 2 + GRID_ROW);
    else
      this.#drawRows();
  }

  /** @param {number} top */
  #scrollTo(top) {
    this.root.scrollTop = top;
    this.#measure();
  }

  #measure() {
    this.#scrollTop = this.root.scrollTop;
    this.#room = this.root.clientHeight - GRID_ROW;
    this.#drawRows();
  }

  #drawRows() {
    const top = Math.min(this.#scrollTop, this.#content.items.length * GRID_ROW - this.#room);
    const first = Math.max(Math.floor(top / GRID_ROW) - ROWS_BEYOND_SIGHT, 0);
    const count = Math.ceil(this.#room / GRID_ROW) + 2 * ROWS_BEYOND_SIGHT;
    const shown = this.#content.items.slice(first, first + count);

    this.#body.style.paddingTop = `${first * GRID_ROW}px`;
    fitChildren(this.#body, shown.length, "row").forEach((row, i) => this.#fillRow(row, shown[i], first + i));
    this.root.setAttribute("aria-activedescendant", `${this.root.id}-${this.#cursor}`);
  }

  /**
   * @param {HTMLElement} row
   * @param {Item} item
   * @param {number} index
   */
  #fillRow(row, item, index) {
    const { columns, isSelected, decorate } = this.#content;

    row.id = `${this.root.id}-${index}`;
    row.classList.add("row");
    row.classList.toggle("cursor", index === this.#cursor);
    setAttribute(row, "aria-rowindex", String(index + 2));
    setAttribute(row, "aria-selected", String(isSelected?.(item) ?? false));
    fitChildren(row, columns.length, "gridcell")
      .forEach((cell, i) => fillCell(cell, columns[i].className, columns[i].cell(item)));
    decorate?.(row, item);
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const index = Math.floor((event.clientY - this.#body.getBoundingClientRect().top) / GRID_ROW);
    const selected = getSelection();

    /* The end of a drag that selects text is no choice. */
    if (selected && !selected.isCollapsed && this.#body.contains(selected.anchorNode))
      return;
    this.#cursor = index;
    this.#press("Enter");
  }

  /** @param {string} key */
  #press(key) {
    const { items } = this.#content;
    const page = Math.floor(this.#room / GRID_ROW);
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity,
      End: Infinity, Enter: 0, " ": 0 }[key];

    if (step === undefined || !items.length)
      return false;
    this.#cursor = Math.max(Math.min(this.#cursor + step, items.length - 1), 0);
    const top = this.#cursor * GRID_ROW;

    this.#scrollTo(Math.max(Math.min(this.#scrollTop, top), top + GRID_ROW - this.#room));
    if (step === 0)
      this.choose(items[this.#cursor]);
    return true;
  }
}

/**
 * @template Item
 * @param {string} title
 * @param {(item: Item) => string} cell
 * @returns {Column<Item>}
 */
export const nameColumn = (title, cell) => ({ title, cell, className: "name", width: "minmax(10rem, 1fr)" });

/**
 * @template Item
 * @param {string} title
 * @param {(item: Item) => string | Node} cell
 * @returns {Column<Item>}
 */
export const numberColumn = (title, cell, width = "5rem") => ({ title, cell, className: "number", width });
