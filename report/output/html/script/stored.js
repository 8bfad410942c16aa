/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The profile as html.c has written it into the page. */

/**
 * @typedef {"cpu" | "off-cpu" | "wall"} TimeKind
 * @typedef {"user" | "kernel" | "script" | "mark"} FrameKind
 *
 * @typedef {object} StoredSlice  A stretch of time within one run.
 * @property {number} interval  By which samples cite it.
 * @property {number} run
 * @property {number} lost  Samples.
 * @property {number} start  In milliseconds since 1970.
 * @property {number} end
 * @property {[start: string, end: string, zone: string]} local  Where the page was written.
 *
 * @typedef {object} StoredSide  The new profile, or the old one of a differential.
 * @property {number[]} periods  By run, the seconds that a sample stands for; 0 if not known.
 * @property {StoredSlice[]} slices
 * @property {string} sessions
 * @property {string} narrowing  The words and options that left samples out.
 * @property {string[]} metadata
 * @property {string[]} notes
 *
 * @typedef {object} StoredFile
 * @property {string} name
 * @property {boolean} found
 * @property {[number: number, text: string][]} lines
 *
 * @typedef {object} Listing  Lines count from 1 through all files, as do instructions; 0 is none.
 * @property {number} function
 * @property {StoredFile[] | string} source  A string says why there is none.
 * @property {[address: string, text: string, line: number][] | string} assembly
 * @property {[site: number, line: number, instruction: number][]} sites
 *
 * @typedef {object} Stored
 * @property {boolean} timed  Whether samples have microseconds, as they do if there are waits.
 * @property {string} event
 * @property {TimeKind} heldTime
 * @property {TimeKind} askedTime
 * @property {"time" | "share"} askedComparison
 * @property {StoredSide[]} sides
 * @property {string} samples  See samples.h.
 * @property {number} sampleCount
 * @property {number} frameCount
 * @property {{name: string, values: string[], ofContext: string}[]} attributes
 * @property {string[]} group
 * @property {number} mostListings
 * @property {Listing[]} listings
 * @property {[name: string, image: string, kind: FrameKind][]} functions
 */

import { byId } from "./dom.js";

/** @type {Stored} */
export const stored = JSON.parse(byId("data").textContent ?? "");

export const AFTER = 0;
export const BEFORE = 1;
export const isDifferential = stored.sides.length > 1;

/** Reads unsigned LEB128 from base64. */
export class NumberReader {
  /** @param {string} text */
  constructor(text) {
    this.bytes = atob(text);
    this.at = 0;
  }

  next() {
    let byte = this.bytes.charCodeAt(this.at++);
    let number = byte & 127;

    for (let scale = 128; byte > 127; scale *= 128) {
      byte = this.bytes.charCodeAt(this.at++);
      number += (byte & 127) * scale;
    }
    return number;
  }

  rest() {
    const numbers = [];

    while (this.at < this.bytes.length)
      numbers.push(this.next());
    return numbers;
  }
}
