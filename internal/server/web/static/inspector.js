// The side panel: all that is known of the selection, and what can be done with it.

import { causeList, countOf, link, logBlocks, setLines } from "./answers.js";
import { get, oneAtATime, post } from "./api.js";
import { formatTime, secondsOf } from "./clock.js";
import { byId, counted, fill, html, messageOf, toast, update } from "./dom.js";
import { change, model, watch } from "./model.js";
import { poll } from "./poll.js";
import { badge, paintOrder } from "./states.js";
import { revealPlace } from "./view.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {{why?: Cause, plan?: Plan, tasks?: TaskLog[], error?: string}} */
let details = {};
let force = false;

/** Sends a change to the server, and says how it went. @type {(path: string, body: object | undefined, done: string) => Promise<void>} */
async function send(path, body, done) {
  try {
    await post(path, body);
    toast(done);
    poll();
  } catch (error) {
    toast(messageOf(error));
  }
}

/** @type {(id: string, text: string, click: () => unknown, enabled?: boolean) => HTMLElement} */
function action(id, text, click, enabled = true) {
  const allowed = model.overview?.can_write;
  return html("button", { id, click, "data-key": id, class: id === "build" && "primary", disabled: !allowed || !enabled, title: !allowed && "This token can only read" }, text);
}

/** @type {(title: string, children: Child[], tone?: string) => Child} */
const section = (title, children, tone) =>
  children.some(Boolean) && html("section", { "data-section": title }, html("h3", { class: tone }, title), ...children);

/** @param {HTMLElement[]} items */
const lines = (items) => items.length > 0 && html("ul", { class: "lines" }, ...items);

/** @param {Dataset} dataset */
function planSection(dataset) {
  const { plan } = details;
  if (!plan) return undefined;
  const request = { target: dataset.name, spec: model.choice.spec };
  const count = countOf(plan.build);
  const verdicts = /** @type {const} */ (["build", "blocked", "waiting", "absent", "rejected"]);
  const toggleForce = () => {
    force = !force;
    load();
  };
  /** @type {(path: string, question: string, done: string) => () => unknown} */
  const declare = (path, question, done) => () => confirm(`${question} ${dataset.name} ${request.spec}?`) && send(path, request, done);
  const overwrites = countOf(plan.overwrites);
  const warning = `This overwrites ${counted(overwrites, "partition")} of ${dataset.name} for good, although protected. Go on?`;
  const build = () => (overwrites === 0 || confirm(warning)) && send("builds", { ...request, force }, "The build has started.");
  const declares = request.spec !== "" && dataset.kind !== "composite";
  const builds = dataset.kind !== "source";
  return section("Plan", [
    lines(verdicts.flatMap((verdict) => setLines(plan[verdict], model.datasets, verdict))) || html("p", { class: "quiet" }, "Nothing to do."),
    html(
      "div", { class: "actions" },
      builds && action("build", count > 0 ? `Build ${counted(count, "partition")}` : "Build", build, count > 0),
      declares && action("restate", "Restate", declare("restatements", "Declare a change in", "Restated.")),
      declares && action("mark", "Mark", declare("marks", "Declare present and fresh:", "Marked.")),
      builds && html("label", { title: "Overwrite what is fresh too, and all upstream of it" }, html("input", { type: "checkbox", checked: force, change: toggleForce, "data-key": "force" }), " force"),
    ),
  ]);
}

/** @param {Dataset} dataset */
const countBadges = ({ counts, late }) => [
  ...paintOrder.toReversed().flatMap((state) => (counts[state] ? [badge(state, `${counts[state].toLocaleString("en")} ${state}`), " "] : [])),
  late > 0 && badge("late", `${late.toLocaleString("en")} late`),
];

/** @type {() => Child[]} */
function projectView() {
  const troubled = [...model.datasets.values()].filter(({ health }) => health !== "fresh" && health !== "not due");
  return [
    html("div", { class: "heading" }, html("h2", {}, troubled.length > 0 ? `${troubled.length} of ${counted(model.datasets.size, "dataset")} not fresh` : "Everything is fresh")),
    html("p", { class: "quiet" }, "Click a partition to see why it is as it is. Drag a range to plan and build it."),
    section("Not fresh", [lines(troubled.slice(0, 50).map((dataset) => html("li", {}, link(dataset.name, ""), html("p", {}, ...countBadges(dataset)))))]),
  ];
}

/** @type {(dataset: Dataset) => Child[]} */
function datasetView(dataset) {
  const { name, kind, paused } = dataset;
  const time = (/** @type {string | undefined} */ text) => text && formatTime(secondsOf(text));
  const facts = {
    Kind: kind, Time: dataset.grain, Keys: dataset.keys.join(", "), [kind === "composite" ? "Members" : "Inputs"]: dataset.inputs.join(", "),
    Owner: dataset.owner, Start: time(dataset.start), End: time(dataset.end), "Next due": time(dataset.next_due),
  };
  const verb = paused ? "resume" : "pause";
  return [
    html("div", { class: "heading" }, html("h2", {}, name), paused && badge("waiting", "paused")),
    dataset.description && html("p", { class: "quiet" }, dataset.description),
    html("p", { class: "actions" }, ...countBadges(dataset)),
    html("dl", { class: "facts" }, ...Object.entries(facts).flatMap(([term, text]) => (text ? [html("dt", {}, term), html("dd", {}, text)] : []))),
    kind === "job" && html("div", { class: "actions" }, action("pause", paused ? "Resume" : "Pause", () => send(`datasets/${encodeURIComponent(name)}/${verb}`, undefined, `${name} is ${verb}d.`))),
    planSection(dataset),
  ];
}

/** @type {(dataset: Dataset, place: Place) => Child[]} */
function placeView(dataset, place) {
  const when = place.start !== undefined && place.end !== undefined && `${formatTime(place.start)} to ${formatTime(place.end)}`;
  return [
    html("div", { class: "heading" }, html("h2", {}, dataset.name), html("span", { id: "state" }, badge(place.state)), place.late && badge("late")),
    html("p", {}, html("code", {}, place.spec), place.count > 1 && html("span", { class: "quiet" }, ` · ${counted(place.count, "partition")}`)),
    html("p", { class: "quiet" }, when),
    section("Why", [details.why && causeList([details.why])]),
    planSection(dataset),
    section("Log", logBlocks(details.tasks ?? [])),
    section("Reads", [lines(setLines(model.lit.reads, model.datasets))], "reads"),
    section("Read by", [lines(setLines(model.lit.readBy, model.datasets))], "read-by"),
  ];
}

function draw() {
  const { choice, place, overview } = model;
  const dataset = model.datasets.get(choice.dataset);
  update(byId("inspector"), [choice, place, details, model.lit, force, overview?.can_write, dataset ?? [...model.datasets.values()]], () => {
    const error = details.error && html("p", { class: "error" }, details.error);
    if (!dataset) return [error, ...(overview ? projectView() : [])];
    return [...(place ? placeView(dataset, place) : datasetView(dataset)), error];
  });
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

/** @type {typeof model.choice | undefined} The choice that `details` is about. */
let loaded;

const load = oneAtATime(async () => {
  const { choice } = model;
  const { dataset: target, spec } = choice;
  const isNew = choice !== loaded;
  /** @type {typeof details} */
  const found = {};
  /** One answer that fails must not hide the others. @type {typeof get} */
  const ask = (path, query) => get(path, query).catch((error) => void (found.error ??= messageOf(error)));

  /** @type {Place | undefined} */
  const place = target && spec ? await ask("place", { target, spec }) : undefined;
  if (isNew) {
    [loaded, details, force] = [choice, {}, false];
    change({ place, lit: { reads: {}, readBy: {} } });
    revealPlace();
    fill(byId("spoken"), place ? `${target} ${place.spec}: ${place.state}` : target);
  }
  const begun = place && place.state !== "not expected" && (place.start ?? 0) <= (model.overview?.now ?? Infinity);
  const hasJob = model.datasets.get(target)?.kind === "job";
  const [why, plan, deps, impact, log] = await Promise.all([
    begun && ask("why", { target, spec: place.worst }),
    (begun || (target && !spec)) && ask("plan", { target, spec, force }),
    begun && isNew && ask("deps", { target, spec }),
    begun && isNew && ask("impact", { target, spec }),
    begun && hasJob && get("log", { target, spec: place.worst }).catch(() => undefined), // it may never have run
  ]);
  if (choice !== model.choice) return;
  details = { ...found, why: why || undefined, plan: plan || undefined, tasks: log ? [log] : [] };
  const lit = isNew ? { reads: deps ? byDataset(deps, model.datasets.get(target)) : {}, readBy: impact?.datasets ?? {} } : model.lit;
  change({ place, lit });
});

export function startInspector() {
  watch(["choice", "version"], () => model.overview && load());
  watch(["overview", "datasets", "place", "lit"], draw);
}
