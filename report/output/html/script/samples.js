/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The samples and their frames, as columns.  samples.h describes what they are read from. */

import { attributeNamed } from "./labels.js";
import { sliceIndexes, slices } from "./slices.js";
import { isDifferential, NumberReader, stored } from "./stored.js";

const sampleColumn = () => new Int32Array(stored.sampleCount);

/** Frame 0 is the root, and each comes after its parent. */
export const storedFrames = {
  parent: new Int32Array(stored.frameCount + 1),
  fn: new Int32Array(stored.frameCount + 1),
};

export const samples = {
  length: stored.sampleCount,
  frame: sampleColumn(),
  context: sampleColumn(),
  slice: sampleColumn(),
  run: sampleColumn(), /* only a differential tells them apart */
  site: sampleColumn(),
  scriptSite: sampleColumn(),
  count: new Float64Array(stored.sampleCount),
  microseconds: new Float64Array(stored.timed ? stored.sampleCount : 0),
};

function readSamples() {
  const reader = new NumberReader(stored.samples);

  for (let s = 0, latest = 0; s < samples.length; s++) {
    let frame = latest - reader.next();

    for (let added = reader.next(); added > 0; added--) {
      storedFrames.parent[++latest] = frame;
      storedFrames.fn[latest] = reader.next();
      frame = latest;
    }
    samples.frame[s] = frame;
    samples.context[s] = reader.next();
    samples.slice[s] = sliceIndexes.get(reader.next()) ?? 0;
    samples.run[s] = isDifferential ? slices[samples.slice[s]].run : 0;
    samples.site[s] = reader.next();
    samples.scriptSite[s] = reader.next();
    samples.count[s] = reader.next();
    if (stored.timed)
      samples.microseconds[s] = reader.next();
  }
}

readSamples();

/**
 * For each sample, the index of its value of an attribute.
 * @param {string} name
 */
export function valuesOfSamples(name) {
  const { ofContext } = attributeNamed(name);

  return samples.context.map((context) => ofContext[context]);
}
