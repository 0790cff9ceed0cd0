// Long lists show their first items, and a button for more.

import { html } from "./dom.js";

/** So many more are shown at a click. */
const step = 100;

/** @type {Map<string, number>} How far each list has been opened. It stays so when it is drawn again. */
const opened = new Map();

/**
 * @template T
 * @param {string} key Names the list.
 * @param {T[]} items
 * @param {number} first How many are shown before it is opened.
 * @param {(item: T) => HTMLElement} draw Returns an li.
 * @param {(count: number) => string} more The button's text.
 */
export function folded(key, items, first, draw, more) {
  /** @type {(from: number, to: number) => HTMLElement[]} */
  const part = (from, to) => {
    const drawn = items.slice(from, to).map(draw);
    if (to >= items.length) return drawn;
    const click = () => {
      opened.set(key, to + step);
      const next = part(to, to + step);
      rest.replaceWith(...next);
      next[0].querySelector("a")?.focus();
    };
    const rest = html("li", {}, html("button", { class: "link more", "data-key": `more ${key}`, click }, more(items.length - to)));
    return [...drawn, rest];
  };
  return part(0, opened.get(key) ?? first);
}
