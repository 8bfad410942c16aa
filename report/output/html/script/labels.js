/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the boxes of the graph stand for: functions, marks, and the values of attributes. */

import { NumberReader, stored } from "./stored.js";

/** @param {string} path */
export const baseName = (path) => path.startsWith("/") ? path.slice(path.lastIndexOf("/") + 1) : path;

export class Label {
  #hash = -1;

  /**
   * @param {string} name
   * @param {string} path  Of a function's image; otherwise "".
   * @param {import("./stored.js").FrameKind} kind
   */
  constructor(name, path = "", kind = "mark") {
    this.name = name;
    this.path = path;
    this.image = baseName(path);
    this.kind = kind;
  }

  /** FNV-1a of its name and image. */
  get hash() {
    if (this.#hash < 0) {
      const text = `${this.name}\n${this.image}`;

      this.#hash = 0x811c9dc5;
      for (let i = 0; i < text.length; i++)
        this.#hash = Math.imul(this.#hash ^ text.charCodeAt(i), 0x01000193) >>> 0;
    }
    return this.#hash;
  }

  /** Names it in the URL.  Unlike its number, this holds when the page is written again. */
  get key() {
    return this.hash.toString(36);
  }
}

export const functions = stored.functions.map((fields) => new Label(...fields));
export const ALL = functions.push(new Label("all")) - 1;
export const NO_SCRIPT = functions.push(new Label("[no script]", "", "user")) - 1;

/**
 * @typedef {object} Attribute
 * @property {string} name
 * @property {string[]} values
 * @property {number[]} ofContext  For each context, the index of its value.
 */

/** @type {Map<string, Attribute>} */
export const attributes = new Map(stored.attributes.map(({ name, values, ofContext }) =>
  [name, { name, values, ofContext: new NumberReader(ofContext).rest() }]));

export const contextCount = attributeNamed("image").ofContext.length;

/** Those that tell some samples from others, and those that the page opens grouped by. */
export const choosableAttributes = [...attributes.values()]
  .filter(({ name, values }) => values.length > 1 || stored.group.includes(name))
  .map(({ name }) => name);

/** @param {string} name  Of one that the profile has. */
export function attributeNamed(name) {
  return /** @type {Attribute} */ (attributes.get(name));
}

export const UNKNOWN = "[unknown]";

/** @type {Record<string, string>} The attributes that are numbers, and those that name them. */
const NAMED_BY = { tgid: "process", tid: "thread", cpu: "", run: "" };

/**
 * An attribute's value in words, such as "tid:12 worker".
 * @param {Attribute} attribute
 * @param {number} context
 */
export function headingOf(attribute, context) {
  const value = attribute.values[attribute.ofContext[context]];
  const namer = attributes.get(NAMED_BY[attribute.name]);
  const name = namer?.values[namer.ofContext[context]] ?? UNKNOWN;

  if (!(attribute.name in NAMED_BY) || value === UNKNOWN)
    return value;
  return `${attribute.name}:${value}${name === UNKNOWN ? "" : ` ${name}`}`;
}
