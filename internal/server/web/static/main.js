// Starts the page, and runs its theme and toolbar.

import { followAddress } from "./address.js";
import { startBuilds } from "./builds.js";
import { day, hour, year } from "./clock.js";
import { byId, fill, html } from "./dom.js";
import { startGestures } from "./gestures.js";
import { startGraph } from "./graph.js";
import { startHeader } from "./header.js";
import { startInspector } from "./inspector.js";
import { startLogs } from "./logs.js";
import { change, model } from "./model.js";
import { legend } from "./paint.js";
import { poll, startPolling } from "./poll.js";
import { startSelection } from "./selection.js";
import { forgetPaints } from "./states.js";
import { startTimeline } from "./timeline.js";
import { startSignIn } from "./token.js";
import { showAll, showLength, showNow, startRevealing } from "./view.js";

const themeKey = "partita-theme";

function startTheme() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const theme = localStorage.getItem(themeKey) ?? (prefersDark.matches ? "dark" : "light");
    document.documentElement.dataset.theme = theme;
    forgetPaints();
    fill(byId("theme"), theme === "dark" ? "Light" : "Dark");
    fill(byId("legend"), ...legend());
    change({ theme });
  };
  byId("theme").onclick = () => {
    localStorage.setItem(themeKey, model.theme === "dark" ? "light" : "dark");
    apply();
  };
  prefersDark.addEventListener("change", apply);
  apply();
}

function startToolbar() {
  const lengths = { "10 years": 10 * year, Year: year, Month: 31 * day, Week: 7 * day, Day: day, Hour: hour };
  const buttons = Object.entries(lengths).map(([name, length]) => html("button", { "data-zoom": name, click: () => showLength(length) }, name));
  fill(byId("zooms"), html("button", { "data-zoom": "All", click: showAll }, "All"), ...buttons);
  byId("to-now").onclick = showNow;
}

startHeader();
startToolbar();
startGraph();
startTimeline();
startGestures();
startSelection();
startRevealing();
startInspector();
startLogs();
startBuilds();
startTheme();
startSignIn(poll);
followAddress();
startPolling();
