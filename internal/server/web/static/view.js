// Moves the stretch of time that the timeline shows.

import { day, hour, secondsOf, year } from "./clock.js";
import { filtered } from "./derived.js";
import { change, model, watch } from "./model.js";

const [shortest, longest] = [hour, 40 * year];
const [earliest, latest] = [Date.UTC(1900, 0) / 1000, Date.UTC(2200, 0) / 1000];

const now = () => model.overview?.now ?? Date.now() / 1000;

/** The view, or the last day while there is none. */
export const currentView = () => model.view ?? { from: now() - day, to: now() };

/** Shows a length of time, with an instant at some fraction of the width. @type {(length: number, instant: number, fraction: number) => void} */
function show(length, instant, fraction) {
  const kept = Math.max(shortest, Math.min(longest, length));
  const from = Math.max(earliest, Math.min(latest - kept, instant - kept * fraction));
  change({ view: { from, to: from + kept } });
}

/** Zooms about a fraction of the width; by default, about the selection or the middle. @type {(factor: number, fraction?: number) => void} */
export function zoom(factor, fraction) {
  const { from, to } = currentView();
  const chosen = ((model.place?.start ?? NaN) - from) / (to - from);
  fraction ??= chosen >= 0 && chosen <= 1 ? chosen : 0.5;
  show((to - from) * factor, from + (to - from) * fraction, fraction);
}

/** @param {number} fraction Of the width. */
export function pan(fraction) {
  const { from, to } = currentView();
  show(to - from, from, -fraction);
}

/** The time from the first expected partition to the last that has begun. */
function history() {
  const timed = filtered().filter((dataset) => dataset.start);
  if (timed.length === 0) return { from: now() - day, to: now() };
  const from = Math.min(...timed.map(({ start }) => secondsOf(start ?? "")));
  const to = Math.max(...timed.map(({ end }) => Math.min(now(), end ? secondsOf(end) : Infinity)));
  return { from: Math.min(from, to - hour), to };
}

export function showAll() {
  const { from, to } = history();
  show((to - from) * 1.05, from, 0.015);
}

/** Shows a length of time about the selection, or else up to where the data in view ends. @param {number} length */
export function showLength(length) {
  const { start, end } = model.place ?? {};
  if (start !== undefined && end !== undefined) show(length, (start + end) / 2, 0.5);
  else show(length, Math.min(currentView().to, history().to), 0.95);
}

export function showNow() {
  const { from, to } = currentView();
  show(to - from, now(), 0.9);
}

/** Brings a new choice into view, once. After that the user may move away from it. */
function revealPlace() {
  if (!model.reveal || !model.place || !model.view) return;
  const { from, to } = model.view;
  const { start, end } = model.place;
  change({ reveal: false });
  if (start !== undefined && end !== undefined && (end <= from || start >= to)) show(to - from, start, 0.5);
}

export const startRevealing = () => watch(["place"], revealPlace);

/** Keeps now in view as time passes, if it was. @param {number} before The server's time when last heard. */
export function followNow(before) {
  const { from, to } = currentView();
  if (before >= from && before <= to && now() > to) showNow();
}
