// Shows the commands' answers: sets of partitions, chains of causes, plans and logs.

import { counted, html } from "./dom.js";
import { choose } from "./model.js";
import { badge } from "./states.js";

const mostLines = 4;

/** Writes a key value as specs hold it. @param {string} value */
const escaped = (value) => (value === "*" ? "%2A" : value.replace(/[|/,%\x00-\x1f\x7f]/g, encodeURIComponent));

/** @type {(dataset: string, spec: string) => HTMLElement} */
export function link(dataset, spec) {
  const click = (/** @type {MouseEvent} */ event) => {
    if (event.ctrlKey || event.metaKey) return; // a new tab
    event.preventDefault();
    choose(dataset, spec);
  };
  const href = `#${new URLSearchParams({ dataset, spec })}`;
  return html("a", { href, click, "data-key": href }, html("b", {}, dataset), spec !== "NP" && spec && ` ${spec}`);
}

/** Turns a set into specs, with one for all the values of a single key that share a range. @type {(set: PartitionSet, keys: string[]) => {spec: string, count: number}[]} */
function specsOf(set, keys) {
  /** @type {Map<string, {values: string[], count: number}>} */
  const groups = new Map();
  for (const slice of set.slices) {
    const values = keys.map((key) => escaped(slice.keys[key]));
    const time = slice.first && (slice.first === slice.last ? slice.first : `${slice.first}/${slice.last}`);
    const head = [time, ...values.slice(0, -1)].filter(Boolean).join("|");
    const group = groups.get(head) ?? { values: [], count: 0 };
    groups.set(head, group);
    group.values.push(...values.slice(-1));
    group.count += slice.count;
  }
  return [...groups].map(([head, { values, count }]) => ({
    spec: [head, values.length > 6 ? "" : values.join("/")].filter(Boolean).join("|"),
    count,
  }));
}

/** @type {(sets: Sets, datasets: Map<string, Dataset>, state?: string) => HTMLElement[]} */
export function setLines(sets, datasets, state) {
  return [...datasets.values()].flatMap(({ name, keys }) => {
    const specs = Object.hasOwn(sets, name) ? specsOf(sets[name], keys) : [];
    const lines = specs.slice(0, mostLines).map(({ spec, count }) =>
      html("li", {}, html("span", { class: "count" }, count.toLocaleString("en")), state && badge(state), " ", link(name, spec)));
    if (specs.length > mostLines) lines.push(html("li", { class: "quiet" }, `and ${counted(specs.length - mostLines, "more range")} of ${name}`));
    return lines;
  });
}

/** @param {Sets} sets */
export const countOf = (sets) => Object.values(sets).reduce((sum, { count }) => sum + count, 0);

/** @type {(causes: Cause[]) => HTMLElement} */
export function causeList(causes) {
  const item = (/** @type {Cause} */ cause) => {
    const notes = [cause.reason, cause.at && `at ${cause.at}`, cause.others && `and ${cause.others.toLocaleString("en")} more like it`];
    return html(
      "li", { title: cause.rule && `read through ${cause.rule}` },
      badge(cause.state), " ", link(cause.dataset, cause.partition),
      html("p", { class: "quiet" }, notes.filter(Boolean).join("; ")),
      cause.causes && causeList(cause.causes),
    );
  };
  return html("ul", { class: "causes" }, ...causes.map(item));
}

/** @param {TaskLog[]} tasks */
export const logBlocks = (tasks) =>
  tasks.map((task) =>
    html(
      "div", {},
      html("p", { class: "quiet" }, `${task.dataset} ${task.partitions}: ${counted(task.attempts, "attempt")}, ${Number(task.seconds.toPrecision(3))} s${task.log ? "" : ", no output"}`),
      task.error && html("p", { class: "error" }, task.error),
      task.log && html("pre", { class: "log", tabindex: 0 }, task.log),
    ));
