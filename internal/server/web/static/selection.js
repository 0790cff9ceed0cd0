// Asks the server about the choice, and again whenever it has looked again. A slow or failed answer holds up no other.

import { get, isRefusal, oneAtATime } from "./api.js";
import { choiceIsUnreadable, chosenDataset, chosenSpec, runningBuilds } from "./derived.js";
import { messageOf } from "./dom.js";
import { change, model, watch } from "./model.js";

/** In milliseconds. A held arrow key must not send the stores a question for each partition that it passes. */
const settling = 100;

/** A question that fails is asked again, after a rest that follows what it cost. */
const [restPerWork, longestRest] = [5, 15_000];

let asking = new AbortController();

function dropQuestions() {
  asking.abort();
  asking = new AbortController();
}

/** @type {typeof get} */
const ask = (path, query) => get(path, query, asking.signal);

/**
 * Returns a function that brings one field of the model up to date.
 * @template {import("./model.js").Field} F
 * @param {F} field
 * @param {() => Promise<(typeof model)[F]>} question
 */
function follower(field, question) {
  let retryAt = 0;
  const follow = oneAtATime(async () => {
    const { signal } = asking;
    const began = Date.now();
    let answer;
    let error;
    try {
      answer = await question();
    } catch (thrown) {
      error = messageOf(thrown);
      retryAt = Date.now() + Math.min(restPerWork * (Date.now() - began), longestRest);
    }
    if (!signal.aborted) change({ [field]: answer, errors: { ...model.errors, [field]: error } });
  });
  watch(["overview"], () => model.errors[field] && Date.now() >= retryAt && follow());
  return follow;
}

/** Whether the chosen partitions are ones that the commands can answer for. */
function hasBegun() {
  const { place, overview } = model;
  return place !== undefined && place.state !== "not expected" && (place.start ?? -Infinity) <= (overview?.now ?? Infinity) && !choiceIsUnreadable();
}

/** Regroups the inputs, which go by alias, by their datasets. @type {(deps: Deps, reader?: Dataset) => Sets} */
function byDataset({ inputs }, reader) {
  /** @type {Map<string, PartitionSet>} */
  const sets = new Map();
  for (const [alias, { count, slices }] of Object.entries(inputs)) {
    const name = reader?.aliases && Object.hasOwn(reader.aliases, alias) ? reader.aliases[alias] : alias;
    const known = sets.get(name) ?? { count: 0, slices: [] };
    sets.set(name, { count: known.count + count, slices: [...known.slices, ...slices] });
  }
  return Object.fromEntries(sets);
}

const followPlace = follower("place", async () => {
  const { dataset: target, spec } = model.choice;
  return target && spec ? ask("place", { target, spec }) : undefined;
});

const followKeys = follower("keySummary", async () => {
  const { dataset: target, keys, spec } = model.choice;
  return target && keys && !spec ? ask("summary", { target, keys }) : undefined;
});

const followWhy = follower("why", async () => {
  return hasBegun() ? ask("why", { target: model.choice.dataset, spec: model.place?.worst }) : undefined;
});

const followPlan = follower("plan", async () => {
  const { choice, force } = model;
  const plannable = choice.spec ? hasBegun() : chosenDataset() && !choiceIsUnreadable();
  if (!plannable) return undefined;
  const plan = await ask("plan", { target: choice.dataset, spec: chosenSpec(), force });
  return force === model.force ? plan : undefined;
});

const followLit = follower("lit", async () => {
  if (!hasBegun()) return undefined;
  if (model.lit && runningBuilds().length > 0) return model.lit; // it seldom changes, and builds bring news twice a second
  const { dataset: target, spec } = model.choice;
  const reads = byDataset(await ask("deps", { target, spec }), chosenDataset());
  const { datasets: readBy } = await ask("impact", { target, spec });
  return { reads, readBy };
});

const followTasks = follower("tasks", async () => {
  const { dataset: target, build } = model.choice;
  if (build) return (await ask(`builds/${encodeURIComponent(build)}/log`)).tasks ?? [];
  if (!hasBegun() || chosenDataset()?.kind !== "job") return undefined;
  try {
    return [await ask("log", { target, spec: model.place?.worst })];
  } catch (error) {
    if (isRefusal(error, 404)) return []; // it has never run
    throw error;
  }
});

let timer = 0;

function followCommands() {
  clearTimeout(timer);
  timer = setTimeout(() => [followWhy, followPlan, followLit, followTasks].forEach((follow) => follow()), settling);
}

/** A running task writes its log without changing any state. */
function logMayGrow() {
  const { choice, place, tasks, overview } = model;
  const build = overview?.builds.find(({ id }) => id === choice.build);
  return build?.state === "running" || place?.state === "running" || tasks?.some(({ running }) => running);
}

export function startSelection() {
  watch(["choice"], dropQuestions);
  watch(["datasets"], () => choiceIsUnreadable() && dropQuestions());
  watch(["choice", "datasets"], () => {
    if (!model.overview) return;
    followPlace();
    followKeys();
  });
  // The other questions depend on the place, which is set after each look, even to nothing.
  watch(["place"], () => model.overview && followCommands());
  watch(["force"], () => model.overview && followCommands());
  watch(["overview"], () => logMayGrow() && followTasks());
}
