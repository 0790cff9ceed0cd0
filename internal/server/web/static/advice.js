// The words for each kind of root cause: what has happened, and what to do about it.

import { buildButton, resumeButton } from "./actions.js";
import { linkTo } from "./answers.js";
import { formatDuration, formatTime } from "./clock.js";
import { buildsOf } from "./derived.js";
import { counted } from "./dom.js";

/** @typedef {{label: string, state: string, what: string, todo: string, control?: HTMLElement}} Advice */

/** @param {RootCause} cause */
const partitions = ({ count }) => counted(count, "partition");

/** @param {RootCause} cause */
const are = (cause) => `${partitions(cause)} ${cause.count === 1 ? "is" : "are"}`;

/** @type {(cause: RootCause, text: string) => HTMLElement} */
const open = ({ dataset, spec }, text) => linkTo({ dataset, spec }, text);

/** @param {RootCause} cause */
function costOf({ tasks = 0, seconds }) {
  return seconds ? `${counted(tasks, "task")}, about ${formatDuration(Math.max(1, seconds))} of work` : counted(tasks, "task");
}

/** @param {RootCause} cause */
function howToBuild({ dataset }) {
  const [build] = buildsOf(dataset);
  if (build) return { todo: `Build ${build.id} is working on it.`, control: linkTo({ build: build.id }, "Follow it") };
  return { todo: "This server builds only when asked.", control: linkTo({ dataset }, "See the plan") };
}

/** @type {Record<RootCause["kind"], (cause: RootCause) => Advice>} */
const advice = {
  unreadable: () => ({
    label: "unreadable", state: "unreadable",
    what: "Its store cannot be read, so nothing is known of it.",
    todo: "Mend the store, or its entry in the project. It then recovers by itself.",
  }),
  reading: () => ({
    label: "reading", state: "waiting",
    what: "Its store is slow, and is still being read.",
    todo: "Wait. If this lasts, look at the store.",
  }),
  resting: (cause) => ({
    label: "resting", state: "failed",
    what: `Its tasks keep failing alike, so no more are started. One is tried at ${formatTime(cause.until ?? 0)}.`,
    todo: "Mend the job. It goes on once a trial succeeds, or you resume it.",
    control: resumeButton("Resume now", cause.dataset),
  }),
  failed: (cause) => ({
    label: "failed", state: "failed",
    what: `Its job failed for ${partitions(cause)}.`,
    todo: "Mend the job or its input, or build it again.",
    control: open(cause, "Read the log"),
  }),
  rejected: (cause) => ({
    label: "rejected", state: "rejected",
    what: `${partitions(cause)} failed a check.`,
    todo: "Have the data corrected, or mark it to accept it as it is.",
    control: open(cause, "See the check"),
  }),
  absent: (cause) => ({
    label: "absent", state: "absent",
    what: `${are(cause)} due and not delivered.`,
    todo: "Ask whoever delivers it. If none is coming, give the dataset an end, an expect rule or empty: ok.",
  }),
  unavailable: (cause) => ({
    label: "unavailable", state: "unavailable",
    what: `Its store holds ${partitions(cause)} that it cannot serve just now.`,
    todo: "Wait. If this lasts, look at the store.",
  }),
  blocked: (cause) => ({
    label: "blocked", state: "blocked",
    what: `${partitions(cause)} cannot be made from what there is.`,
    todo: "Supply what it lacks.",
    control: open(cause, "See why"),
  }),
  cancelled: (cause) => ({
    label: "cancelled", state: "cancelled",
    what: `The build of ${partitions(cause)} was cancelled.`,
    todo: "It stays so until its inputs change, or you resume it.",
    control: resumeButton("Resume", cause.dataset),
  }),
  paused: (cause) => ({
    label: "paused", state: "paused",
    what: cause.count > 0 ? `It is paused, and ${are(cause)} owed.` : "It is paused. Nothing is owed yet.",
    todo: buildsOf(cause.dataset).length > 0 ? "A build is still working on it." : "It is built only when asked, until you resume it.",
    control: resumeButton("Resume", cause.dataset),
  }),
  slow: (cause) => ({
    label: "slow", state: "running",
    what: `${are(cause)} past the deadline, and still on the way.`,
    todo: "See what it is doing, or waiting for.",
    control: open(cause, "Open it"),
  }),
  unbuilt: (cause) => ({
    label: "not built", state: "stale",
    what: `${are(cause)} missing or stale, and can be built.`,
    ...howToBuild(cause),
  }),
  unchecked: (cause) => ({
    label: "not checked", state: "waiting",
    what: `${partitions(cause)} must be checked before anything reads ${cause.count === 1 ? "it" : "them"}.`,
    todo: "This server checks only when asked: build one of its readers.",
  }),
  held: (cause) => ({
    label: "held back", state: "stale",
    what: `${are(cause)} stale, and older than auto_rebuild allows. Rebuilding takes ${costOf(cause)}.`,
    todo: "Approve it if the change was meant. That also rebuilds what is held back upstream, and makes its readers stale.",
    control: buildButton("Approve", { target: cause.dataset }, {}),
  }),
};

/** @param {RootCause} cause */
export const adviceOn = (cause) => advice[cause.kind](cause);
