/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names are users' text, so they reach the page only as text nodes, attributes and fillText(). */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);

  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
export function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);

  for (const [name, value] of Object.entries(attributes))
    made.setAttribute(name, value);
  return made;
}

/**
 * Leaves an unchanged text alone, so that a screen reader does not say it again.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  if (byId(id).textContent !== text)
    byId(id).textContent = text;
}

/**
 * Likewise, so that no style is worked out again.
 * @param {Element} target
 * @param {string} name
 * @param {string} value
 */
export function setAttribute(target, name, value) {
  if (target.getAttribute(name) !== value)
    target.setAttribute(name, value);
}

/**
 * Calls the handler for keys with no modifier but Shift.  It returns whether it took the key.
 * @param {HTMLElement} target
 * @param {(event: KeyboardEvent) => boolean} handler
 */
export function onKey(target, handler) {
  target.addEventListener("keydown", (event) => {
    if (event.target === target && !event.altKey && !event.ctrlKey && !event.metaKey && handler(event))
      event.preventDefault();
  });
}
