// The side panel: what is wrong now or, once something is chosen, all that is known of that.

import { buttonState } from "./actions.js";
import { lines, linkTo, setLines } from "./answers.js";
import { buildFacts, buildView } from "./builds.js";
import { ageOf, causesAround, projectView } from "./causes.js";
import { datasetView, keysView, placeView } from "./dataset.js";
import { buildsOf, chosenDataset, serverProblems, verdict } from "./derived.js";
import { byId, fill, html, section, update } from "./dom.js";
import { model, watch } from "./model.js";

/** @typedef {import("./dom.js").Child} Child */

const hasChoice = () => Boolean(model.choice.dataset || model.choice.build);

/** @returns {Child[]} */
function choiceView() {
  const { choice, place, keySummary, overview } = model;
  const dataset = chosenDataset();
  const heading = html("div", { class: "heading" }, html("h2", {}, choice.dataset));
  if (choice.build) return buildView(choice.build);
  if (!dataset) return [heading, overview && !choice.spec && !choice.keys && html("p", { class: "error" }, "The project has no such dataset, or none that can be read.")];
  if (choice.spec) return place ? placeView(dataset, place) : [heading];
  if (choice.keys) return keySummary ? keysView(dataset, keySummary) : [heading];
  return datasetView(dataset);
}

/** Several answers often fail for one reason, which is told once. */
function errorList() {
  const messages = new Set(Object.values(model.errors).filter(Boolean));
  return [...messages].map((message) => html("p", { class: "error" }, message));
}

function drawChoice() {
  const { choice, place, keySummary, why, plan, force, errors } = model;
  const causes = causesAround(choice.dataset);
  const builds = [buildFacts(choice.build), buildsOf(choice.dataset).map(({ id }) => id)];
  const data = [choice, chosenDataset(), place, keySummary, why, plan, force, errors, causes, causes.map(ageOf), builds, buttonState()];
  update(byId("about"), data, () => [html("p", { class: "back" }, linkTo({}, "‹ What is wrong now")), ...choiceView(), ...errorList()]);
}

function drawProject() {
  const { causes, matches, datasets } = model;
  const counts = [...datasets.values()].map((dataset) => dataset.counts);
  const data = [verdict(), serverProblems().length, causes, causes.map(ageOf), matches && [...matches], counts, buttonState()];
  update(byId("about"), data, projectView);
}

function drawLit() {
  const { lit } = model;
  update(byId("lit"), lit ?? null, () => [
    lit && section("Reads", [lines(setLines("reads", lit.reads))], "reads"),
    lit && section("Read by", [lines(setLines("read by", lit.readBy))], "read-by"),
  ]);
}

function announce() {
  const { choice, place } = model;
  const text = place ? `${place.dataset} ${place.spec}: ${place.state}` : choice.dataset;
  if (byId("spoken").textContent !== text) fill(byId("spoken"), text);
}

/** On a narrow screen, the panel may be out of sight. */
function showPanel() {
  byId("inspector").scrollTop = 0;
  if (byId("inspector").getBoundingClientRect().top < 0) scrollTo({ top: 0 });
}

export function startInspector() {
  watch(["overview", "silence", "matches", "choice", "errors", "force", "pending"], () => (hasChoice() ? drawChoice() : drawProject()));
  watch(["lit"], drawLit);
  watch(["place"], announce);
  watch(["choice"], showPanel);
}
