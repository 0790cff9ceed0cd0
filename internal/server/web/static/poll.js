// Keeps the model up with the server: one small request a second, and more only when there is news.

import { get, isRefusal, oneAtATime } from "./api.js";
import { setZone } from "./clock.js";
import { runningBuilds } from "./derived.js";
import { byId, fill, messageOf } from "./dom.js";
import { change, model } from "./model.js";
import { isSigningIn } from "./token.js";
import { followNow, showAll } from "./view.js";

/** In milliseconds: how long an answer may take before the page warns, and before it asks afresh. */
const [warnAfter, giveUpAfter] = [3000, 15_000];

/** Fetches all that the panels share, and changes the model once, so that they move together. */
async function refresh() {
  const signal = AbortSignal.timeout(giveUpAfter);
  const before = model.overview;
  /** @type {Overview} */
  const overview = await get("overview", {}, signal);
  /** @type {Partial<typeof model>} */
  const news = { overview, silence: undefined };
  if (overview.survey !== before?.survey || model.silence) {
    /** @type {[{datasets: Dataset[]}, {causes: RootCause[]}]} */
    const [{ datasets }, { causes }] = await Promise.all([get("datasets", {}, signal), get("causes", {}, signal)]);
    news.datasets = new Map(datasets.map((dataset) => [dataset.name, dataset]));
    news.causes = causes;
  }
  if (overview.timezone !== before?.timezone) fill(byId("zone"), setZone(overview.timezone));
  change(news);
  if (!model.view) showAll();
  else if (before) followNow(before.now);
}

let lastHeard = Date.now();

/** @param {string} reason */
const noteSilence = (reason) => change({ silence: { seconds: (Date.now() - lastHeard) / 1000, reason } });

let timer = 0;

/** Asks the server for news now, and again in a moment. */
export const poll = oneAtATime(async () => {
  clearTimeout(timer);
  if (isSigningIn() || (document.hidden && model.overview)) return;
  // A frozen server keeps its connections open, so no request fails.
  const watchdog = setInterval(() => noteSilence(""), warnAfter);
  try {
    await refresh();
    lastHeard = Date.now();
  } catch (error) {
    if (!isRefusal(error, 401)) noteSilence(messageOf(error));
  }
  clearInterval(watchdog);
  timer = setTimeout(poll, runningBuilds().length > 0 ? 500 : 1500);
});

export function startPolling() {
  document.addEventListener("visibilitychange", poll);
  poll();
}
