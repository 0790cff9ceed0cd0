// What follows from the model. Panels that say the same thing get it from here.

import { counted } from "./dom.js";
import { model } from "./model.js";

/** @param {string} name */
export const passesFilter = (name) => model.matches?.has(name) ?? true;

/** The datasets that pass the filter, inputs first. */
export const filtered = () => [...model.datasets.values()].filter(({ name }) => passesFilter(name));

export const chosenDataset = () => model.datasets.get(model.choice.dataset);

/** The chosen partitions as a spec. It is "" for a whole dataset. */
export function chosenSpec() {
  const { keys, spec } = model.choice;
  if (spec || !keys) return spec;
  return chosenDataset()?.grain === "none" ? keys : `*|${keys}`;
}

/** Whether a question about the choice would only wait for a store that cannot be read. */
export const choiceIsUnreadable = () => chosenDataset()?.health === "unreadable";

/** The server's own problems, less those that the root causes tell dataset by dataset. */
export const serverProblems = () => model.overview?.problems.filter(({ itemised }) => !itemised) ?? [];

export const runningBuilds = () => model.overview?.builds.filter(({ state }) => state === "running") ?? [];

/** The builds of this server that have some of a dataset left to build. @param {string} name */
export function buildsOf(name) {
  /** @param {Build} build */
  const hasWork = ({ datasets = [] }) => datasets.some((d) => d.name === name && d.built + d.skipped + d.failed < d.total);
  return runningBuilds().filter(hasWork);
}

/** How many things need someone now. */
export const pressingCount = () => serverProblems().length + model.causes.filter(({ pressing }) => pressing).length;

/** The whole project in a few words. It claims no more than is known. @returns {{state: string, text: string}} */
export function verdict() {
  const count = pressingCount();
  const healths = [...model.datasets.values()].map(({ health }) => health);
  const unread = healths.filter((health) => health === "unreadable").length;
  const settled = healths.every((health) => ["fresh", "not due", "not expected"].includes(health));
  if (model.silence) return { state: "unreadable", text: "Out of date" };
  if (!model.overview) return { state: "waiting", text: "Loading" };
  if (count > 0) return { state: "failed", text: `${counted(count, "thing")} ${count === 1 ? "needs" : "need"} attention` };
  if (unread > 0) return { state: "waiting", text: `Still reading ${counted(unread, "dataset")}` };
  if (healths.length === 0) return { state: "not expected", text: "There are no datasets" };
  if (model.causes.length > 0) return { state: "kept", text: "Nothing is urgent" };
  return { state: "fresh", text: settled ? "Everything is fresh" : "Nothing is wrong" };
}
