// The logs of the chosen tasks. Each keeps its element while it grows, and so its place and any selected text.

import { link, linkTo } from "./answers.js";
import { formatAgo, formatDuration, secondsOf } from "./clock.js";
import { buildsOf } from "./derived.js";
import { byId, counted, fill, html, update } from "./dom.js";
import { model, watch } from "./model.js";
import { badge } from "./states.js";

/** @typedef {{element: HTMLElement, head: HTMLElement, output: HTMLElement, behind: HTMLElement, shown?: TaskLog}} Block */

/** @type {Map<string, Block>} */
let blocks = new Map();

const alarming = /error|exception|fatal|panic|failed/i;

/** @returns {Block} */
function newBlock() {
  const head = html("div");
  const output = html("pre", { class: "log", tabindex: 0 });
  const behind = html("p", { class: "quiet" });
  return { element: html("div", { class: "task" }, head, output, behind), head, output, behind };
}

/** @param {TaskLog} task */
function notesOn({ running, started, seconds, attempts, log }) {
  if (running && attempts === 0) return "with no output yet; it may still be queued";
  const since = (model.overview?.clock ?? 0) - secondsOf(started);
  const times = running ? [`for ${formatDuration(since)}`] : [formatAgo(since - seconds), `took ${Number(seconds.toPrecision(3))} s`];
  return [...times, attempts > 1 && counted(attempts, "attempt"), !log && (running ? "no output yet" : "no output")].filter(Boolean).join(", ");
}

/** Warns that a partition's log may be about to be replaced. @param {TaskLog} task */
function caveatOn({ running, dataset, build }) {
  if (running || !model.place) return undefined;
  const later = buildsOf(dataset).find(({ id }) => Number(id) > build);
  if (later) return `This is an earlier run. Build ${later.id} is still working on ${dataset}.`;
  return model.place.state === "running" ? "This is an earlier run. A new one is under way." : undefined;
}

/** Says whose log it is. @type {(block: Block, task: TaskLog) => void} */
function drawHead({ head }, task) {
  const { dataset, partitions, build, running, error } = task;
  const state = running ? "running" : error ? "failed" : "succeeded";
  const caveat = caveatOn(task);
  const notes = notesOn(task);
  update(head, [state, caveat, notes, error], () => [
    caveat && html("p", { class: "notice" }, caveat),
    html("p", {}, badge(state), " ", link(dataset, partitions)),
    html("p", { class: "quiet" }, running ? "Now, in " : "Ran in ", linkTo({ build: String(build) }, `build ${build}`), `, ${notes}`),
    error && html("p", { class: "error" }, error),
  ]);
}

/** Marks the last line that looks like an error, or else the last of all. @param {string} log */
function withErrorMarked(log) {
  const lines = log.trimEnd().split(/(?<=\n)/);
  const found = lines.findLastIndex((line) => alarming.test(line));
  const at = found >= 0 ? found : lines.length - 1;
  return [lines.slice(0, at).join(""), html("mark", {}, lines[at]), lines.slice(at + 1).join("")];
}

/** A reader at the end is kept there, or taken to the error. One who has scrolled away stays put. @type {(block: Block, task: TaskLog) => void} */
function drawOutput(block, task) {
  const { output, behind, shown: before } = block;
  const { log = "", error } = task;
  const known = before?.log ?? "";
  if (before && log === known && error === before.error) return;
  const place = output.scrollTop;
  const follows = place + output.clientHeight >= output.scrollHeight - 4;
  // The server keeps only the end of a long log, and to show that would move the lines under the reader.
  const wouldMove = !follows && !log.startsWith(known);
  fill(behind, wouldMove && "Scroll to the end for newer output.");
  if (wouldMove) return;
  block.shown = task;
  output.hidden = log === "";
  if (error) fill(output, ...withErrorMarked(log));
  else if (log.startsWith(known)) output.append(log.slice(known.length));
  else fill(output, log);
  const mark = output.querySelector("mark");
  if (!follows) output.scrollTop = place;
  else output.scrollTop = mark ? mark.offsetTop - output.clientHeight / 2 : output.scrollHeight;
}

/** Moving an element forgets how far it was scrolled. @type {(list: HTMLElement, order: Block[]) => void} */
function arrange(list, order) {
  if (list.children.length === order.length && order.every(({ element }, i) => list.children[i] === element)) return;
  const places = order.map(({ output }) => output.scrollTop);
  fill(list, ...order.map(({ element }) => element));
  order.forEach(({ output }, i) => (output.scrollTop = places[i]));
}

/** @param {TaskLog} task */
const keyOf = ({ build, dataset, partitions }) => `${build} ${dataset} ${partitions}`;

function draw() {
  const tasks = new Map((model.tasks ?? []).map((task) => [keyOf(task), task]));
  blocks = new Map([...tasks.keys()].map((key) => [key, blocks.get(key) ?? newBlock()]));
  byId("logs").hidden = tasks.size === 0 && !(model.choice.build && model.tasks);
  byId("no-tasks").hidden = tasks.size > 0;
  arrange(byId("tasks"), [...blocks.values()]);
  for (const [key, task] of tasks) {
    const block = /** @type {Block} */ (blocks.get(key));
    drawHead(block, task);
    drawOutput(block, task);
  }
}

export const startLogs = () => watch(["tasks", "place", "overview"], draw);
