// Keeps the model up with the server: one small request a second, and more only when there is news.

import { get, oneAtATime } from "./api.js";
import { setZone } from "./clock.js";
import { byId, fill, html, messageOf, update } from "./dom.js";
import { change, model } from "./model.js";
import { followNow, showAll } from "./view.js";

/** @param {Overview["problems"]} problems */
const showProblems = (problems) =>
  update(byId("problems"), problems, () => problems.map(({ title, detail }) => html("div", {}, html("b", {}, title), html("pre", {}, detail))));

async function refresh() {
  /** @type {Overview} */
  const overview = await get("overview");
  const before = model.overview;
  showProblems(overview.problems);
  if (overview.timezone !== before?.timezone) fill(byId("zone"), setZone(overview.timezone));
  if (overview.version === before?.version) {
    change({ overview });
  } else {
    /** @type {{datasets: Dataset[]}} */
    const { datasets } = await get("datasets");
    change({ overview, version: overview.version, datasets: new Map(datasets.map((dataset) => [dataset.name, dataset])) });
  }
  if (!model.view) showAll();
  else if (before) followNow(before.now);
}

let timer = 0;

/** Asks the server for news now, and again in a moment. */
export const poll = oneAtATime(async () => {
  clearTimeout(timer);
  try {
    if (!document.hidden || !model.overview) await refresh();
  } catch (error) {
    showProblems([...(model.overview?.problems ?? []), { title: "The server is not answering. Trying again.", detail: messageOf(error) }]);
  }
  timer = setTimeout(poll, model.overview?.builds.some(({ state }) => state === "running") ? 500 : 1500);
});
