// The header, and the banner beneath it for the server's own problems.

import { linkTo } from "./answers.js";
import { formatAgo, formatDuration } from "./clock.js";
import { pressingCount, serverProblems, verdict } from "./derived.js";
import { byId, fill, html, update } from "./dom.js";
import { change, model, watch } from "./model.js";
import { badge } from "./states.js";
import { currentToken } from "./token.js";

const roles = { scheduling: "scheduling", standby: "standby: another server schedules", watching: "builds only when asked" };

function drawHeader() {
  const { state, text } = verdict();
  update(byId("verdict"), [state, text], () => [linkTo({}, badge(state, text))]);
  byId("sign-out").hidden = !currentToken();
  if (!model.overview) return;
  const { project, environment, role, can_write: canWrite } = model.overview;
  const alarm = model.silence ? "?" : pressingCount();
  document.title = `${alarm ? `(${alarm}) ` : ""}${environment ? `${environment} · ` : ""}${project} · Partita`;
  fill(byId("project"), project);
  byId("environment").hidden = !environment;
  fill(byId("environment"), `Environment ${environment}, not production`);
  fill(byId("role"), roles[role], !canWrite && " · read-only");
}

function drawProblems() {
  const { silence, overview } = model;
  const notices = serverProblems().map(({ title, detail, fix, since }) => ({
    title, detail, fix, age: since !== undefined && overview && formatAgo(overview.now - since),
  }));
  if (silence) {
    const age = overview && `last heard ${formatDuration(silence.seconds)} ago`;
    notices.unshift({ title: "The server is not answering", detail: silence.reason, fix: "What is shown may be out of date. The page keeps trying.", age });
  }
  document.body.classList.toggle("silent", silence !== undefined);
  update(byId("problems"), notices, () =>
    notices.map(({ title, detail, fix, age }) =>
      html(
        "div", {},
        // A screen reader would read the whole alert again at each tick of its age.
        html("b", {}, title), age && html("span", { class: "quiet", "aria-hidden": "true" }, ` · ${age}`),
        detail && html("pre", {}, detail),
        fix && html("p", {}, fix),
      )));
}

function startFilter() {
  const filter = /** @type {HTMLInputElement} */ (byId("filter"));
  filter.oninput = () => change({ filter: filter.value, top: 0 });
  filter.onkeydown = ({ key }) => {
    if (key === "Enter" || key === "ArrowDown") byId("rows").focus();
  };
  watch(["filter"], () => (filter.value = model.filter));
}

export function startHeader() {
  startFilter();
  byId("skip").onclick = () => byId("rows").focus();
  byId("show-help").onclick = () => /** @type {HTMLDialogElement} */ (byId("help")).showModal();
  watch(["overview", "silence"], drawHeader);
  watch(["overview", "silence"], drawProblems);
}
