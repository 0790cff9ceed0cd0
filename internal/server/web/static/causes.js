// The list of what is wrong now. The server finds the root causes and puts them in order.

import { adviceOn } from "./advice.js";
import { link } from "./answers.js";
import { formatAgo, formatTime } from "./clock.js";
import { passesFilter, serverProblems, verdict } from "./derived.js";
import { counted, html, section } from "./dom.js";
import { folded } from "./fold.js";
import { model } from "./model.js";
import { badge, glyph } from "./states.js";

/** @typedef {import("./dom.js").Child} Child */

const [firstCauses, firstNames] = [10, 4];

const eventWords = { task: "", read: "", stale: "went stale ", due: "due " };

/** @param {RootCause} cause */
export function ageOf({ since, event }) {
  const { overview } = model;
  if (!overview || !since || !event) return undefined;
  const now = event === "task" ? overview.clock : overview.now; // they differ under --now
  return eventWords[event] + formatAgo(now - since);
}

/** @param {RootCause} cause */
function heldUp({ dataset, kind, holds_up: held }) {
  if (held.length === 0) return html("p", { class: "quiet" }, "It holds up nothing.");
  const count = held.reduce((sum, reader) => sum + reader.count, 0);
  /** @param {RootCause["holds_up"][0]} reader */
  const item = (reader) => html("li", {}, link(reader.dataset), reader.late && " (late)");
  const names = folded(`held by ${kind} ${dataset}`, held, firstNames, item, (more) => `${more} more`);
  return html("div", {}, count > 0 ? `It holds up ${counted(count, "partition")} of ` : "It holds up ", html("ul", { class: "names" }, ...names), ".");
}

/** @param {RootCause} cause */
function card(cause) {
  const { label, state, what, todo, control } = adviceOn(cause);
  const { dataset, spec, owner, since, elsewhere } = cause;
  const age = ageOf(cause);
  return html(
    "li", { class: "cause", "data-state": state, "data-cause": `${cause.kind} ${dataset}` },
    html(
      "div", { class: "heading" },
      badge(state, label), cause.late && badge("late"),
      html("span", { class: "quiet" }, owner ? `Owner: ${owner}` : "No owner"),
      age && html("span", { class: "age", title: `Since ${formatTime(since ?? 0)}` }, age),
    ),
    html("p", {}, link(dataset, spec), elsewhere > 0 && html("span", { class: "quiet" }, ` and ${elsewhere.toLocaleString("en")} elsewhere`)),
    html("p", {}, what),
    cause.detail && html("pre", { class: "error" }, cause.detail),
    heldUp(cause),
    html("p", { class: "todo" }, todo, " ", control),
  );
}

/** @type {(key: string, causes: RootCause[]) => Child} */
export const causeCards = (key, causes) =>
  causes.length > 0 && html("ul", { class: "causes" }, ...folded(key, causes, firstCauses, card, (count) => `Show ${count.toLocaleString("en")} more`));

/** What is wrong with a dataset, or upstream of it. @param {string} name */
export const causesAround = (name) => model.causes.filter((cause) => cause.dataset === name || cause.holds_up.some(({ dataset }) => dataset === name));

/** Says what is not fresh although nothing is wrong with it. */
function inProgress() {
  /** @param {State[]} states */
  const count = (states) => [...model.datasets.values()].flatMap(({ counts }) => states.map((state) => counts[state] ?? 0)).reduce((a, b) => a + b, 0);
  const parts = /** @type {const} */ ([
    [count(["running"]), "being built"],
    [model.causes.length > 0 ? 0 : count(["missing", "stale", "waiting"]), "to be built in due course"],
    [model.causes.length > 0 ? 0 : count(["kept"]), "stale, and kept on purpose"],
  ]);
  return parts.map(([n, words]) => n > 0 && html("p", { class: "quiet" }, `${counted(n, "partition")} ${n === 1 ? "is" : "are"} ${words}.`));
}

/** @returns {Child[]} */
export function projectView() {
  const { state, text } = verdict();
  const shown = model.causes.filter(({ dataset }) => passesFilter(dataset));
  const hidden = model.causes.length - shown.length;
  const problems = serverProblems().length;
  return [
    html("div", { class: "heading" }, html("h2", {}, glyph(state), ` ${text}`)),
    problems > 0 && html("p", {}, `The server itself has ${counted(problems, "problem")}, shown above.`),
    hidden > 0 && html("p", { class: "quiet" }, `The filter hides ${counted(hidden, "cause")}.`),
    ...inProgress(),
    causeCards("pressing", shown.filter(({ pressing }) => pressing)),
    section("Can wait", [causeCards("can wait", shown.filter(({ pressing }) => !pressing))]),
    model.causes.length === 0 && html("p", { class: "quiet" }, "Click a partition to see why it is as it is. Drag a range to plan and build it."),
  ];
}
