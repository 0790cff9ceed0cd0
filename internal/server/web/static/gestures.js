// The mouse and the keyboard on the timeline.

import { get, Refusal } from "./api.js";
import { formatTime } from "./clock.js";
import { byId, fill, messageOf, toast } from "./dom.js";
import { choose, model } from "./model.js";
import { leastWidth, stretches } from "./paint.js";
import { glyphOf, paintOrder } from "./states.js";
import { axis, bars, cursorIndex, indexAt, moveCursor, rowAt, scale, showDrag, toggle } from "./timeline.js";
import { currentView, pan, showAll, zoom } from "./view.js";

/**
 * Chooses partitions of a row by their time.
 * @param {Row} row
 * @param {number} from
 * @param {number} to
 * @param {"range" | "worst" | "first" | "last" | "first_gap" | "last_gap"} pick
 */
async function chooseIn(row, from, to, pick) {
  try {
    /** @type {Place} */
    const place = await get("place", { target: row.dataset, keys: row.keys, from: Math.floor(from), to: Math.floor(to) + 1, pick });
    choose(place.dataset, place.spec);
    return place;
  } catch (error) {
    const nothingThere = error instanceof Refusal && error.status === 404;
    toast(nothingThere && pick.endsWith("gap") ? "No further gap in this row." : messageOf(error));
    return undefined;
  }
}

/** @param {PointerEvent} event */
function showTooltip(event) {
  const [tooltip, row, at] = [byId("tooltip"), rowAt(indexAt(event.offsetY)), scale()];
  tooltip.hidden = !row;
  if (!row) return;
  const covers = (/** @type {number[] | undefined} */ list) =>
    [...stretches(list)].map(([from, to]) => at.extent(from, to)).some(([x, width]) => event.offsetX >= x && event.offsetX <= x + width);
  const state = paintOrder.findLast((name) => covers(row.states[name])) ?? "not expected";
  fill(tooltip, `${glyphOf(state)} ${state}${covers(row.late) ? ", late" : ""}  ·  ${row.calendar ? formatTime(at.time(event.offsetX)) : row.label}`);
  Object.assign(tooltip.style, { left: `${event.clientX + 12}px`, top: `${event.clientY + 16}px` });
}

/** A click chooses the worst partition under the pointer, and a drag chooses a range. @param {PointerEvent} down */
function pressBars(down) {
  const [row, at] = [rowAt(indexAt(down.offsetY)), scale()];
  if (down.button !== 0) return;
  if (!row) return choose("");
  moveCursor(indexAt(down.offsetY));
  /** @param {PointerEvent} event */
  const spanTo = ({ offsetX }) =>
    Math.abs(offsetX - down.offsetX) > 4 && { from: at.time(Math.min(offsetX, down.offsetX)), to: at.time(Math.max(offsetX, down.offsetX)) };
  bars.setPointerCapture(down.pointerId);
  bars.onpointermove = (event) => {
    const span = spanTo(event);
    if (span) showDrag({ row, span });
  };
  bars.onpointercancel = () => {
    bars.onpointermove = bars.onpointerup = null;
    showDrag(undefined);
  };
  bars.onpointerup = async (event) => {
    bars.onpointermove = bars.onpointerup = null;
    byId("tooltip").hidden = true;
    const span = spanTo(event);
    if (span) await chooseIn(row, span.from, span.to, "range");
    else await chooseIn(row, at.time(down.offsetX - leastWidth + 1), at.time(down.offsetX + leastWidth - 1), "worst");
    showDrag(undefined);
  };
}

/** @param {PointerEvent} down */
function pressAxis(down) {
  let last = down.clientX;
  axis.setPointerCapture(down.pointerId);
  axis.onpointermove = ({ clientX }) => {
    pan((last - clientX) / scale().width);
    last = clientX;
  };
  axis.onlostpointercapture = () => (axis.onpointermove = null);
}

/** The wheel zooms, unless there are rows to scroll to; then it needs Ctrl, which a pinch also sends. @param {WheelEvent} event */
function turnWheel(event) {
  const rows = byId("rows");
  const scrolls = event.target === bars && rows.scrollHeight > rows.clientHeight && !event.ctrlKey && !event.metaKey;
  const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(((event.deltaX || event.deltaY) * pixels) / scale().width);
  else if (scrolls) return;
  else zoom(Math.exp(event.deltaY * pixels * 0.003), event.offsetX / scale().width);
  event.preventDefault();
}

const [distantPast, distantFuture] = [Date.UTC(1900, 0) / 1000, Date.UTC(2200, 0) / 1000];

/** @param {Row} row @param {boolean} forward @param {"step" | "extend" | "gap"} how */
async function moveAlong(row, forward, how) {
  const { from, to } = currentView();
  const own = model.place?.dataset === row.dataset ? model.place : undefined;
  const [start, end] = [own?.start ?? to, own?.end ?? from];
  if (how === "extend" && own) return chooseIn(row, forward ? start : start - 1, forward ? end : end - 1, "range");
  if (forward) return chooseIn(row, end, distantFuture, how === "gap" ? "first_gap" : "first");
  return chooseIn(row, distantPast, start - 1, how === "gap" ? "last_gap" : "last");
}

/** @param {number} rows */
async function moveAcross(rows) {
  moveCursor(cursorIndex() + rows);
  const [row, start] = [rowAt(cursorIndex()), model.place?.start];
  if (row && (start === undefined || !(await chooseIn(row, start, start, "worst")))) choose(row.dataset);
}

/** @type {Record<string, (row: Row, event: KeyboardEvent) => unknown>} */
const rowKeys = {
  ArrowUp: () => moveAcross(-1),
  ArrowDown: () => moveAcross(1),
  ArrowLeft: (row, { shiftKey }) => moveAlong(row, false, shiftKey ? "extend" : "step"),
  ArrowRight: (row, { shiftKey }) => moveAlong(row, true, shiftKey ? "extend" : "step"),
  p: (row) => moveAlong(row, false, "gap"),
  n: (row) => moveAlong(row, true, "gap"),
  Enter: toggle,
};

/** @type {Record<string, () => unknown>} */
const pageKeys = {
  "+": () => zoom(0.5),
  "=": () => zoom(0.5),
  "-": () => zoom(2),
  0: showAll,
  "[": () => pan(-0.25),
  "]": () => pan(0.25),
  "/": () => byId("filter").focus(),
  "?": () => byId("show-help").click(),
  b: () => document.getElementById("build")?.focus(),
  Escape: () => choose(""),
};

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof Element) || target.closest("input, dialog")) return;
  const row = rowAt(Math.max(0, cursorIndex()));
  const onRows = target === byId("rows") || target === document.body || key.length === 1;
  if (row && onRows && Object.hasOwn(rowKeys, key)) {
    if (cursorIndex() < 0 && key !== "ArrowDown") moveCursor(0);
    rowKeys[key](row, event);
  } else if (Object.hasOwn(pageKeys, key)) pageKeys[key]();
  else return;
  event.preventDefault();
}

export function startGestures() {
  bars.addEventListener("pointerdown", pressBars);
  bars.addEventListener("pointermove", showTooltip);
  bars.addEventListener("pointerleave", () => (byId("tooltip").hidden = true));
  axis.addEventListener("pointerdown", pressAxis);
  for (const canvas of [axis, bars]) canvas.addEventListener("wheel", turnWheel, { passive: false });
  addEventListener("keydown", pressKey);
}
