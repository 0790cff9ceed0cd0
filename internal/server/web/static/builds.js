// The list of running and recent builds.

import { logBlocks } from "./answers.js";
import { get, post } from "./api.js";
import { formatDuration, formatTime, secondsOf } from "./clock.js";
import { byId, counted, html, messageOf, toast, update } from "./dom.js";
import { model, watch } from "./model.js";
import { poll } from "./poll.js";
import { badge } from "./states.js";

/** @type {{id: string, tasks: TaskLog[]} | undefined} */
let openLog;

/** @param {string} id */
async function toggleLog(id) {
  openLog = openLog?.id === id ? undefined : { id, tasks: (await get(`builds/${id}/log`)).tasks };
  draw();
}

/** @param {string} id */
async function cancel(id) {
  await post(`builds/${id}/cancel`);
  poll();
}

/** @type {(text: string, build: Build, act: (id: string) => Promise<void>) => HTMLElement} */
const control = (text, { id }, act) =>
  html("button", { class: "link", "data-key": `${text} ${id}`, click: () => act(id).catch((error) => toast(messageOf(error))) }, text);

/** @param {Build} build */
function timeOf({ started, ended }) {
  const now = Date.now() / 1000; // builds go by the real clock, even under --now
  if (!ended) return `for ${formatDuration(now - secondsOf(started))}`;
  return now - secondsOf(ended) < 90 ? "just now" : `${formatDuration(now - secondsOf(ended))} ago`;
}

/** @param {Build} build */
function item(build) {
  const { state, planned, built, failed } = build;
  const running = state === "running";
  const what = build.command === "serve" ? "on schedule" : build.command.replace(/^build /, "");
  const progress = running && planned ? `${built.toLocaleString("en")} of ${counted(planned, "partition")}` : `${counted(built, "partition")} built`;
  const cancellable = running && planned !== undefined && model.overview?.can_write;
  return html(
    "li", { title: `Build ${build.id}: ${build.command}, started ${formatTime(secondsOf(build.started))}` },
    html("div", { class: "heading" }, badge(state), html("b", {}, what)),
    running && html("progress", { max: planned, value: planned && built + failed, "aria-label": progress }),
    html(
      "div", { class: "heading quiet" },
      html("span", {}, [progress, failed > 0 && `${failed} failed`, timeOf(build)].filter(Boolean).join(", ")),
      html("span", { class: "controls" }, control("Log", build, toggleLog), cancellable && " · ", cancellable && control("Cancel", build, cancel)),
    ),
    build.error && html("p", { class: "error" }, build.error),
    ...(openLog?.id === build.id ? logBlocks(openLog.tasks) : []),
  );
}

function draw() {
  const builds = model.overview?.builds ?? [];
  update(byId("builds"), [builds, builds.map(timeOf), openLog], () =>
    builds.length > 0 ? builds.map(item) : [html("li", { class: "quiet" }, "None yet.")]);
}

export const startBuilds = () => watch(["overview"], draw);
