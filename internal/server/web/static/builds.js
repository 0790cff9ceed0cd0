// The list of running and recent builds, and the side panel for one.

import { buttonState, cancelButton, canCancel } from "./actions.js";
import { linkTo } from "./answers.js";
import { formatAgo, formatDuration, formatTime, secondsOf } from "./clock.js";
import { byId, counted, html, update } from "./dom.js";
import { model, watch } from "./model.js";
import { badge } from "./states.js";

/** @typedef {import("./dom.js").Child} Child */

/** Builds go by the server's real clock, even under --now. @param {Build} build */
function timeOf({ state, started, ended }) {
  const now = model.overview?.clock ?? 0;
  if (state === "running") return `for ${formatDuration(now - secondsOf(started))}`;
  // Nothing was there to note the end of a build that died.
  return ended ? formatAgo(now - secondsOf(ended)) : `started ${formatTime(secondsOf(started))}`;
}

/** @param {Build} build */
function titleOf({ command }) {
  if (command === "serve") return "on schedule";
  return command === "build" ? "all datasets" : command.replace(/^build /, "");
}

/** @type {(build: Build, ...controls: Child[]) => Child[]} */
function progressOf(build, ...controls) {
  const { state, planned, built, failed } = build;
  const running = state === "running";
  const progress = running && planned ? `${built.toLocaleString("en")} of ${counted(planned, "partition")}` : `${counted(built, "partition")} built`;
  return [
    build.cause && html("p", { class: "build-cause" }, `Cause: ${build.cause}`),
    running && html("progress", { max: planned, value: planned && built + failed, "aria-label": progress }),
    html(
      "div", { class: "heading quiet" },
      html("span", {}, [progress, failed > 0 && `${failed} failed`, timeOf(build)].filter(Boolean).join(", ")),
      html("span", { class: "controls" }, ...controls, canCancel(build) && cancelButton("Cancel", build, "link")),
    ),
    build.error && html("p", { class: "error" }, build.error),
  ];
}

/** @param {Build} build */
const item = (build) =>
  html(
    "li", { title: `Build ${build.id}: ${build.command}, started ${formatTime(secondsOf(build.started))}` },
    html("div", { class: "heading" }, badge(build.state), html("b", {}, titleOf(build))),
    ...progressOf(build, linkTo({ build: build.id }, "Log")),
  );

/** @param {string} id */
const find = (id) => model.overview?.builds.find((build) => build.id === id);

/** All that buildView depends on. @param {string} id */
export function buildFacts(id) {
  const build = find(id);
  return build && [build, timeOf(build)];
}

/** One that is too old to be listed has only its log. @type {(id: string) => Child[]} */
export function buildView(id) {
  const build = find(id);
  const heading = html("div", { class: "heading" }, html("h2", {}, `Build ${id}`), build && badge(build.state));
  if (!build) return [heading];
  return [heading, html("p", { class: "spec" }, `${titleOf(build)}, started ${formatTime(secondsOf(build.started))}`), ...progressOf(build)];
}

function draw() {
  const builds = model.overview?.builds ?? [];
  update(byId("builds"), [builds, builds.map(timeOf), buttonState()], () =>
    builds.length > 0 ? builds.map(item) : [html("li", { class: "quiet" }, "None yet.")]);
}

export const startBuilds = () => watch(["overview", "silence", "pending"], draw);
