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
function item(build) {
  const running = build.state === "running";
  const started = secondsOf(build.started);
  const what = build.command === "serve" ? "On schedule" : build.command;
  const progress = running && build.planned ? `${build.built.toLocaleString("en")} of ${counted(build.planned, "partition")}` : `${counted(build.built, "partition")} built`;
  const notes = [progress, build.failed > 0 && `${build.failed} failed`, build.ended && `in ${formatDuration(secondsOf(build.ended) - started)}`];
  return html(
    "li", { "data-build": build.state },
    html("div", { class: "heading" }, badge(build.state), html("b", {}, what), html("span", { class: "quiet" }, formatTime(started))),
    running && html("progress", { max: build.planned, value: build.planned && build.built + build.failed, "aria-label": progress }),
    html(
      "div", { class: "heading quiet" },
      html("span", {}, notes.filter(Boolean).join(", ")),
      html("span", {}, control("Log", build, toggleLog), " ", running && build.planned !== undefined && model.overview?.can_write && control("Cancel", build, cancel)),
    ),
    build.error && html("p", { class: "error" }, build.error),
    ...(openLog?.id === build.id ? logBlocks(openLog.tasks) : []),
  );
}

function draw() {
  const builds = model.overview?.builds ?? [];
  update(byId("builds"), [builds, openLog], () =>
    builds.length > 0 ? builds.map(item) : [html("li", { class: "quiet" }, "None yet.")]);
}

export const startBuilds = () => watch(["overview"], draw);
