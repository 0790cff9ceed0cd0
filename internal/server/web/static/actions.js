// The buttons that change something. Each sends its request once, and says what came of it.

import { countOf } from "./answers.js";
import { post } from "./api.js";
import { runningBuilds } from "./derived.js";
import { counted, html, messageOf } from "./dom.js";
import { change, model } from "./model.js";
import { poll } from "./poll.js";
import { toast, warn } from "./toast.js";

/** @typedef {{target: string, spec?: string, force?: boolean}} Request */

/** Why no button can be used just now, if that is so. */
function whyLocked() {
  if (model.silence) return "The server is not answering";
  return model.overview?.can_write ? undefined : "This token can only read";
}

/** What every button's look depends on. */
export const buttonState = () => [whyLocked(), model.pending, runningBuilds().map(({ id }) => id)];

/**
 * @param {string} key Names what it does. Buttons with one key are disabled together, until the page shows the outcome.
 * @param {string} text
 * @param {() => Promise<unknown>} act
 * @param {{id?: string, class?: string, disabled?: boolean}} attributes
 */
function button(key, text, act, attributes = {}) {
  /** @param {MouseEvent} event */
  const click = async ({ detail: clicks }) => {
    // The second half of a double click may land on the button that has taken this one's place.
    if (clicks > 1 || model.pending.includes(key)) return;
    change({ pending: [...model.pending, key] });
    try {
      await act();
    } catch (error) {
      warn(messageOf(error));
    }
    await poll();
    change({ pending: model.pending.filter((other) => other !== key) });
  };
  const disabled = attributes.disabled || whyLocked() !== undefined || model.pending.includes(key);
  return html("button", { ...attributes, click, disabled, title: whyLocked(), "data-key": key }, text);
}

/** The running build that was asked for in just this way. @param {Request} request */
export function buildOf({ target, spec, force }) {
  const command = ["build", target, spec, force && "--force"].filter(Boolean).join(" ");
  return runningBuilds().find((build) => build.command === command);
}

/** @type {(text: string, request: Request, options: {id?: string, disabled?: boolean, warning?: string}) => HTMLElement} */
export function buildButton(text, request, { id, disabled, warning }) {
  const running = buildOf(request) !== undefined;
  const build = async () => {
    if (warning && !confirm(warning)) return;
    /** @type {Build} */
    const started = await post("builds", request);
    toast(started.id.startsWith("idle") ? "There was nothing that could be built." : `Build ${started.id} has started.`);
  };
  return button(`build ${request.target} ${request.spec ?? ""}`, running ? "Building…" : text, build, { id, class: "primary", disabled: disabled || running });
}

/** Only the server that runs a build knows its size, and only that one can stop it. @param {Build} build */
export const canCancel = ({ state, planned }) => state === "running" && planned !== undefined;

/** @type {(text: string, build: Build, look?: string) => HTMLElement} */
export const cancelButton = (text, { id }, look) => button(`cancel ${id}`, text, () => post(`builds/${id}/cancel`), { class: look });

/** @type {(text: string, name: string) => HTMLElement} */
export function resumeButton(text, name) {
  const resume = async () => {
    await post(`datasets/${encodeURIComponent(name)}/resume`);
    toast(`${name} is resumed.`);
  };
  return button(`resume ${name}`, text, resume);
}

/** The panel then says what the pause does not stop. @param {string} name */
export const pauseButton = (name) => button(`pause ${name}`, "Pause", () => post(`datasets/${encodeURIComponent(name)}/pause`), { id: "pause" });

const declarations = {
  mark: { text: "Mark", path: "marks", done: "Marked", question: "Declare present and fresh:" },
  restate: { text: "Restate", path: "restatements", done: "Restated", question: "Declare a change in" },
};

/** @type {(id: keyof typeof declarations, place: Place) => HTMLElement} */
export function declareButton(id, { dataset, spec, count }) {
  const { text, path, done, question } = declarations[id];
  const declare = async () => {
    if (!confirm(`${question} ${counted(count, "partition")} of ${dataset}, ${spec}?`)) return;
    /** @type {Declared} */
    const { datasets, warnings = [] } = await post(path, { target: dataset, spec });
    const parts = Object.entries(datasets).map(([name, set]) => `${counted(set.count, "partition")} of ${name}`);
    const outcome = `${done} ${countOf(datasets) > 0 ? parts.join(" and ") : "nothing"}.`;
    if (warnings.length > 0) warn([outcome, ...warnings.map((warning) => `Warning: ${warning}`)].join("\n"));
    else toast(outcome);
  };
  return button(id, text, declare, { id });
}
