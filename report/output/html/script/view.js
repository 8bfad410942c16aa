/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that the reader has chosen.  It lives in the URL, so that reloading and Back work. */

import { attributes, choosableAttributes, functions } from "./labels.js";
import { runs } from "./slices.js";
import { stored } from "./stored.js";
import { weightsInTime } from "./weights.js";

/**
 * @typedef {object} View
 * @property {import("./stored.js").TimeKind} time
 * @property {import("./tree.js").FramesKind} frames
 * @property {"time" | "share"} compare
 * @property {"top-down" | "inverted"} graph
 * @property {string} tracks  The attribute that the timeline has a track for each value of.
 * @property {string[]} group
 * @property {import("./weights.js").Filter[]} filter
 * @property {import("./slices.js").TimeRange | null} range
 * @property {string[]} zoom  The keys of the boxes from the root down.
 * @property {string} function  A key, or "" for the hottest.
 * @property {string} line  The number of a line in its listing, or "".
 * @property {string} search
 * @property {string} sort  A column's key, after a "-" if it is reversed; or "".
 */

const TRACKS_PREFERRED = ["process", "thread", "tgid", "tid", "app"];

/** @type {import("./stored.js").TimeKind[]} */
const TIME_KINDS = ["cpu", "off-cpu", "wall"];

const hasKind = (/** @type {string} */ kind) =>
  functions.some((f) => f.kind === kind && f.path && f.name !== "[no script]");
const hasTime = (/** @type {import("./stored.js").TimeKind} */ time) => weightsInTime(time).some(Boolean);

/** The values that this profile allows, for each field that has only a few. */
export const choices = {
  time: stored.heldTime === "wall" ? TIME_KINDS.filter(hasTime) : [stored.heldTime],
  frames: hasKind("script") && hasKind("user") ? ["mixed", "script", "native"] : ["mixed"],
  compare: stored.sides.length > 1 && runs.every(({ period }) => period) ? ["time", "share"] : ["share"],
  graph: ["top-down", "inverted"],
  tracks: ["", ...choosableAttributes],
};

/** @type {View} */
const OPENING_VIEW = {
  time: choices.time.includes(stored.askedTime) ? stored.askedTime : stored.heldTime,
  frames: "mixed",
  compare: choices.compare.includes("time") ? stored.askedComparison : "share",
  graph: "top-down",
  tracks: TRACKS_PREFERRED.find((name) => choosableAttributes.includes(name)) ?? "",
  group: stored.group.filter((name) => attributes.has(name)),
  filter: [],
  range: null,
  zoom: [],
  function: "",
  line: "",
  search: "",
  sort: "",
};

/**
 * A field as the values of its parameter.
 * @param {View} from
 * @param {keyof View} name
 */
function parametersOf(from, name) {
  if (name === "filter")
    return from.filter.map((pair) => pair.join(":"));
  return [[from[name] ?? ""].flat().join(".")];
}

/** @type {(a: View, b: View, name: keyof View) => boolean} */
const agreeOn = (a, b, name) => parametersOf(a, name).join("\n") === parametersOf(b, name).join("\n");

const FIELDS = /** @type {(keyof View)[]} */ (Object.keys(OPENING_VIEW));

/** @param {View} from */
function fragmentOf(from) {
  const pairs = FIELDS.filter((name) => !agreeOn(from, OPENING_VIEW, name))
    .flatMap((name) => parametersOf(from, name).map((value) => [name, value]));

  return `#${new URLSearchParams(pairs)}`;
}

/**
 * What does not fit this profile is left as the page opens.
 * @param {string} fragment
 * @returns {View}
 */
function parseFragment(fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  const list = (/** @type {string} */ name) => given.get(name)?.split(".").filter(Boolean);
  const [from, to] = (list("range") ?? []).map(Number);
  const chosen = Object.entries(choices).flatMap(([name, values]) =>
    values.some((value) => value === given.get(name)) ? [[name, given.get(name)]] : []);

  return {
    ...OPENING_VIEW,
    ...Object.fromEntries(chosen),
    ...Object.fromEntries(["function", "line", "search", "sort"].map((key) => [key, given.get(key) ?? ""])),
    group: [...new Set(list("group") ?? OPENING_VIEW.group)].filter((n) => choosableAttributes.includes(n)),
    filter: given.getAll("filter").map((text) => text.split(/:(.*)/s, 2))
      .filter((pair) => pair.length === 2 && attributes.has(pair[0])),
    range: from >= 0 && from < to ? [from, to] : null,
    zoom: list("zoom") ?? [],
  };
}

export let view = parseFragment(location.hash);

let lastGesture = "";
let onViewChange = () => {};

/**
 * A field that has not changed stays the very same object, so that memoize() sees as much.
 * @param {View} next
 */
function adopt(next) {
  const same = FIELDS.filter((name) => agreeOn(view, next, name));

  view = { ...next, ...Object.fromEntries(same.map((name) => [name, view[name]])) };
  onViewChange();
}

/**
 * Takes one step, which Back undoes.
 * @param {Partial<View>} changes
 * @param {string} gesture  Steps in a row with the same one, such as typing, are undone together.
 */
export function changeView(changes, gesture = "") {
  const next = { ...view, ...changes };

  if (fragmentOf(next) === fragmentOf(view))
    return;
  try {
    history[gesture && gesture === lastGesture ? "replaceState" : "pushState"](null, "", fragmentOf(next));
  } catch {
    /* Some browsers refuse in a sandboxed frame, or when steps come fast.  The page still works. */
  }
  lastGesture = gesture;
  adopt(next);
}

/** @param {() => void} listener */
export function watchView(listener) {
  onViewChange = listener;
  addEventListener("popstate", () => {
    lastGesture = "";
    adopt(parseFragment(location.hash));
  });
}
