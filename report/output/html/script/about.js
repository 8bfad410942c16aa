/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What does not change with the selection: the title, and the metadata of the session. */

import { byId, element, setText } from "./dom.js";
import { attributes, UNKNOWN } from "./labels.js";
import { samples } from "./samples.js";
import { describeClock } from "./slices.js";
import { AFTER, BEFORE, isDifferential, stored } from "./stored.js";

const LONGEST_NAME = 80;

/**
 * The known values that an attribute has, with the most sampled first.
 * @param {string} name
 */
function valuesBySamples(name) {
  const { values, ofContext } = attributes.get(name) ?? { values: [], ofContext: [] };
  const counts = values.map(() => 0);

  for (let s = 0; values.length && s < samples.length; s++)
    counts[ofContext[samples.context[s]]] += samples.count[s];
  return [...values.keys()].filter((v) => counts[v] && values[v] !== UNKNOWN)
    .sort((a, b) => counts[b] - counts[a]).map((v) => values[v]);
}

/** @param {string[]} names */
function firstAndOthers([first = UNKNOWN, ...others]) {
  return (first.length > LONGEST_NAME ? `${first.slice(0, LONGEST_NAME)}…` : first) +
    (others.length > 1 ? ` and ${others.length} others` : others.length ? ` and ${others[0]}` : "");
}

/** Never a command line, which may hold a secret, as a title goes into the browser's history. */
function subjectOfProfile() {
  const names = ["process", "app", "image"].map(valuesBySamples).find((list) => list.length) ?? [];
  const hosts = valuesBySamples("host");

  return firstAndOthers(names) + (hosts.length ? ` on ${firstAndOthers(hosts)}` : "");
}

/** @param {number} side */
function describeSide(side) {
  const { sessions } = stored.sides[side];

  return `${sessions ? `session ${sessions}, ` : ""}${describeClock(side, null)}`;
}

function describeNarrowing() {
  const [after, before = after] = stored.sides.map(({ narrowing }) => narrowing);

  if (after !== before)
    return `before, ${before || "nothing"}; after, ${after || "nothing"}`;
  return after;
}

export function showAbout() {
  const subject = subjectOfProfile();
  const narrowing = describeNarrowing();
  const hasNotes = stored.sides.some(({ notes }) => notes.length);

  document.title = `${subject}${isDifferential ? ", before and after" : ""} - Tally`;
  document.body.classList.toggle("differential", isDifferential);
  setText("subject", subject);
  setText("summary", (stored.timed ? "" : `${stored.event}, `) + describeSide(AFTER) +
    (isDifferential ? `, against ${describeSide(BEFORE)}` : ""));
  setText("narrowing", narrowing && `This page holds only part of the profile. Filtered by: ${narrowing}`);
  byId("see-notes").hidden = !hasNotes;
  byId("see-notes").addEventListener("click", () => byId("metadata").focus());
  stored.sides.forEach(({ metadata, notes }, side) => byId("metadata").append(
    ...metadata.map((line) => element("li", side ? "faint" : "", side ? `Before: ${line}` : line)),
    ...notes.map((note) => element("li", "note", `Note${side ? ", before" : ""}: ${note}`))));
}
