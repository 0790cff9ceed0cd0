// Shows the commands' answers: sets of partitions, and chains of causes.

import { addressOf, choose } from "./address.js";
import { counted, html } from "./dom.js";
import { folded } from "./fold.js";
import { model } from "./model.js";
import { briefly, specsOf } from "./specs.js";
import { badge } from "./states.js";

const firstLines = 6;

/** @type {(choice: Partial<import("./model.js").Choice>, ...children: import("./dom.js").Child[]) => HTMLElement} */
export function linkTo(choice, ...children) {
  const click = (/** @type {MouseEvent} */ event) => {
    if (event.ctrlKey || event.metaKey) return; // a new tab
    event.preventDefault();
    choose(choice);
  };
  const href = addressOf(choice);
  return html("a", { href, click, "data-key": href }, ...children);
}

/** @type {(dataset: string, spec?: string) => HTMLElement} */
export const link = (dataset, spec = "") => linkTo({ dataset, spec }, html("b", {}, dataset), briefly(spec) && ` ${briefly(spec)}`);

/** @type {(list: string, sets: Sets, state?: string) => HTMLElement[]} */
export function setLines(list, sets, state) {
  const datasets = [...model.datasets.values()].filter(({ name }) => Object.hasOwn(sets, name));
  return datasets.flatMap((dataset) => {
    const { name } = dataset;
    /** @param {{spec: string, count: number}} range */
    const line = ({ spec, count }) =>
      html("li", {}, html("span", { class: "count" }, count.toLocaleString("en")), state && badge(state), " ", link(name, spec));
    const key = `${addressOf(model.choice)} ${list} ${name}`;
    return folded(key, specsOf(sets[name], dataset), firstLines, line, (count) => `Show ${counted(count, "more range")} of ${name}`);
  });
}

/** @param {HTMLElement[]} items */
export const lines = (items) => items.length > 0 && html("ul", { class: "lines" }, ...items);

/** @param {Sets} sets */
export const countOf = (sets) => Object.values(sets).reduce((sum, { count }) => sum + count, 0);

/** @type {(causes: Cause[]) => HTMLElement} */
export function causeChain(causes) {
  const item = (/** @type {Cause} */ cause) => {
    const notes = [cause.reason, cause.at && `at ${cause.at}`, cause.others && `and ${cause.others.toLocaleString("en")} more like it`];
    return html(
      "li", { title: cause.rule && `read through ${cause.rule}` },
      badge(cause.state), " ", link(cause.dataset, cause.partition),
      html("p", { class: "quiet" }, notes.filter(Boolean).join("; ")),
      cause.causes && causeChain(cause.causes),
    );
  };
  return html("ul", { class: "chain" }, ...causes.map(item));
}
