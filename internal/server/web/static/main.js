// Starts the page, and runs its header and toolbar.

import { startBuilds } from "./builds.js";
import { day, hour, year } from "./clock.js";
import { byId, fill, html, update } from "./dom.js";
import { startGestures } from "./gestures.js";
import { startGraph } from "./graph.js";
import { startInspector } from "./inspector.js";
import { change, followAddress, model, watch } from "./model.js";
import { legend } from "./paint.js";
import { poll } from "./poll.js";
import { badge, forgetPaints } from "./states.js";
import { startTimeline } from "./timeline.js";
import { showAll, showLength, showNow } from "./view.js";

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

function startHeader() {
  const filter = /** @type {HTMLInputElement} */ (byId("filter"));
  filter.oninput = () => change({ filter: filter.value });
  filter.onkeydown = ({ key }) => {
    if (key === "Enter" || key === "ArrowDown") byId("rows").focus();
  };
  watch(["filter"], () => (filter.value = model.filter));
  byId("show-help").onclick = () => /** @type {HTMLDialogElement} */ (byId("help")).showModal();

  const roles = { scheduling: ["fresh", "scheduling"], standby: ["waiting", "standby: another server schedules"], watching: ["not expected", "builds only when asked"] };
  watch(["overview"], () => {
    if (!model.overview) return;
    const { project, role, can_write: canWrite } = model.overview;
    document.title = `${project} · Partita`;
    fill(byId("project"), project);
    update(byId("role"), [role, canWrite], () => [badge(roles[role][0], roles[role][1]), " ", !canWrite && badge("not expected", "read-only")]);
  });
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
startInspector();
startBuilds();
startTheme();
followAddress();
poll();
