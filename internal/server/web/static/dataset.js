// The side panel for a dataset, one row of its keys, or some of its partitions.

import { buildButton, buildOf, cancelButton, canCancel, declareButton, pauseButton } from "./actions.js";
import { causeChain, countOf, lines, link, linkTo, setLines } from "./answers.js";
import { causeCards, causesAround } from "./causes.js";
import { formatSpan, formatTime, secondsOf } from "./clock.js";
import { buildsOf, choiceIsUnreadable, chosenSpec } from "./derived.js";
import { counted, html, section } from "./dom.js";
import { change, model } from "./model.js";
import { badge, paintOrder } from "./states.js";

/** @typedef {import("./dom.js").Child} Child */

const verdicts = /** @type {const} */ (["build", "blocked", "waiting", "absent", "rejected"]);

/** @param {Dataset} dataset @returns {Child[]} */
function buildControls({ name }) {
  const { plan, force } = model;
  const request = { target: name, spec: chosenSpec(), force };
  const count = countOf(plan?.build ?? {});
  const overwrites = countOf(plan?.overwrites ?? {});
  const warning = overwrites > 0 ? `This overwrites ${counted(overwrites, "partition")} of ${name} for good, although protected. Go on?` : undefined;
  const running = buildOf(request);
  const box = html("input", { type: "checkbox", checked: force, "data-key": "force", change: () => change({ force: !force, plan: undefined }) });
  return [
    buildButton(count > 0 ? `Build ${counted(count, "partition")}` : "Build", request, { id: "build", disabled: count === 0, warning }),
    running && canCancel(running) && cancelButton("Cancel", running),
    html("label", { title: "Overwrite what is fresh too, and all upstream of it" }, box, " force"),
  ];
}

/** @param {Dataset} dataset */
function planSection(dataset) {
  const { plan, place } = model;
  if (choiceIsUnreadable()) return undefined;
  const declarations = place && dataset.kind !== "composite" ? [declareButton("restate", place), declareButton("mark", place)] : [];
  const controls = [...(dataset.kind === "source" ? [] : buildControls(dataset)), ...declarations];
  return section("Plan", [
    controls.length > 0 && html("div", { class: "actions" }, ...controls),
    plan && (lines(verdicts.flatMap((verdict) => setLines(verdict, plan[verdict], verdict))) || html("p", { class: "quiet" }, "Nothing to do.")),
  ]);
}

/** Says what a pause does not stop. @param {Dataset} dataset */
function despitePause({ name, paused, counts }) {
  const builds = buildsOf(name).filter(({ command }) => command !== "serve");
  if (!paused || (builds.length === 0 && !counts.running)) return undefined;
  const notes = builds.map((build) =>
    html("p", {}, linkTo({ build: build.id }, `Build ${build.id}`), ` was asked for, so it goes on writing ${name}. `, cancelButton("Stop it", build)));
  const otherwise = "Tasks that had begun will finish. A build that was started elsewhere goes on until it is stopped there.";
  return html("div", { id: "despite-pause", class: "notice" }, ...(notes.length > 0 ? notes : [otherwise]));
}

/** @param {Dataset} dataset */
function countBadges({ counts, late }) {
  const present = paintOrder.toReversed().filter((state) => counts[state]);
  const badges = present.map((state) => badge(state, `${counts[state]?.toLocaleString("en")} ${state}`));
  return html("p", { class: "actions" }, ...badges, late > 0 && badge("late", `${late.toLocaleString("en")} late`));
}

/** @param {Dataset} summary */
function factList(summary) {
  const facts = {
    Kind: summary.kind,
    Time: summary.grain,
    Keys: summary.keys.join(", "),
    [summary.kind === "composite" ? "Members" : "Inputs"]: summary.inputs.join(", "),
    Owner: summary.owner,
    Start: summary.first,
    End: summary.last,
    "Next due": summary.next_due && formatTime(secondsOf(summary.next_due)),
  };
  const known = Object.entries(facts).filter(([, text]) => text);
  return html("dl", { class: "facts" }, ...known.flatMap(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]));
}

/** @type {(dataset: Dataset) => Child[]} */
export function datasetView(dataset) {
  const { name, kind, paused, description } = dataset;
  return [
    html("div", { class: "heading" }, html("h2", {}, name), paused && badge("paused")),
    description && html("p", { class: "quiet" }, description),
    countBadges(dataset),
    despitePause(dataset),
    causeCards(`around ${name}`, causesAround(name)),
    factList(dataset),
    kind === "job" && !paused && html("div", { class: "actions" }, pauseButton(name)),
    planSection(dataset),
  ];
}

/** @type {(dataset: Dataset, summary: Dataset) => Child[]} */
export const keysView = (dataset, summary) => [
  html("div", { class: "heading" }, html("h2", {}, link(dataset.name), ` ${model.choice.keys}`)),
  countBadges(summary),
  factList(summary),
  planSection(dataset),
];

/** The causes that `why` does not tell: it knows nothing of what a scheduler leaves alone. @type {(dataset: Dataset, place: Place) => RootCause[]} */
function schedulerCauses({ name }, { state }) {
  if (choiceIsUnreadable()) return causesAround(name);
  const kinds = state === "fresh" ? [] : state === "kept" ? ["held"] : ["resting", "paused", "cancelled"];
  return causesAround(name).filter(({ kind }) => kinds.includes(kind));
}

/** `why` calls missing or stale what the timeline has a closer word for, such as failed. @type {(place: Place, why: Cause) => Cause} */
const inStateOf = ({ state }, why) => (["missing", "stale"].includes(why.state) && state !== "fresh" ? { ...why, state } : why);

/** @type {(dataset: Dataset, place: Place) => Child[]} */
export function placeView(dataset, place) {
  const { start, end, spec, count } = place;
  const notes = [start !== undefined && end !== undefined && formatSpan(start, end), dataset.owner && `Owner: ${dataset.owner}`];
  return [
    html("div", { class: "heading" }, html("h2", {}, link(dataset.name)), html("span", { id: "state" }, badge(place.state)), place.late && badge("late")),
    html("p", { class: "spec" }, html("code", {}, spec), count > 1 && html("span", { class: "quiet" }, ` · ${counted(count, "partition")}`)),
    html("p", { class: "quiet" }, notes.filter(Boolean).join(" · ")),
    despitePause(dataset),
    causeCards(`at ${dataset.name}`, schedulerCauses(dataset, place)),
    section("Why", [model.why && causeChain([inStateOf(place, model.why)])]),
    planSection(dataset),
  ];
}
