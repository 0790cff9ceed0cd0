// Builds elements. Strings become text nodes, so nothing that a user wrote is ever read as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function is a listener for the event of that name.
 * @param {Child[]} children
 */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const html = (tag, attributes = {}, ...children) => dress(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(element: Element, ...children: Child[]) => void} */
export const fill = (element, ...children) =>
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/** @type {Element | null} The control that the pointer is down on. */
let pressed = null;
/** @type {Map<Element, () => void>} */
const postponed = new Map();

function release() {
  pressed = null;
  for (const catchUp of [...postponed.values()]) catchUp();
}

addEventListener("pointerdown", ({ target }) => (pressed = /** @type {Element} */ (target).closest("a, button, label, .label, .node")));
for (const end of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(end, () => setTimeout(release)); // after the click

/**
 * Fills an element unless it already shows the same data. Focus stays on the control with the same data-key,
 * so that live updates do not get in the way of the keyboard.
 * @param {Element} element
 * @param {unknown} data
 * @param {() => Child[]} render
 */
export function update(element, data, render) {
  const text = JSON.stringify(data);
  postponed.delete(element);
  if (shown.get(element) === text) return;
  // A click is lost if its target is replaced while it is down.
  if (pressed && element.contains(pressed)) {
    postponed.set(element, () => update(element, data, render));
    return;
  }
  shown.set(element, text);
  const key = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  fill(element, ...render());
  if (key) /** @type {HTMLElement | null} */ (element.querySelector(`[data-key="${CSS.escape(key)}"]`))?.focus({ preventScroll: true });
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {(n: number, noun: string) => string} */
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** @type {(title: string, children: Child[], tone?: string) => Child} */
export const section = (title, children, tone) =>
  children.some(Boolean) && html("section", { "data-section": title }, html("h3", { class: tone }, title), ...children);
