// The mouse and the keyboard on the timeline.

import { choose } from "./address.js";
import { get, isRefusal } from "./api.js";
import { formatTime } from "./clock.js";
import { byId, fill, messageOf } from "./dom.js";
import { model, setChoice } from "./model.js";
import { leastWidth, stretches } from "./paint.js";
import { glyphOf, paintOrder } from "./states.js";
import { axis, bars, cursorIndex, indexAt, moveCursor, rowAt, scale, showDrag, toggle } from "./timeline.js";
import { toast } from "./toast.js";
import { currentView, pan, showAll, zoom } from "./view.js";

/**
 * Finds partitions of a row by their time.
 * @param {Row} row
 * @param {number} from
 * @param {number} to
 * @param {"range" | "worst" | "first" | "last" | "first_gap" | "last_gap"} pick
 * @returns {Promise<Place | undefined>}
 */
async function findIn(row, from, to, pick) {
  try {
    return await get("place", { target: row.dataset, keys: row.keys, from: Math.floor(from), to: Math.floor(to) + 1, pick });
  } catch (error) {
    if (isRefusal(error, 404)) return undefined;
    throw error;
  }
}

/** @type {(row: Row, place?: Place) => Partial<import("./model.js").Choice>} */
const choiceOf = (row, place) => ({ dataset: row.dataset, keys: row.keys ?? "", spec: place?.spec ?? "" });

/** Steps by keyboard are many, so Back does not retrace them. @type {(row: Row, place?: Place) => void} */
const stepTo = (row, place) => setChoice(choiceOf(row, place), { place });

let moves = Promise.resolve();

/** Makes a move once those before it are made, since each starts from where the last one ended. @param {() => unknown} move */
function inTurn(move) {
  moves = moves.then(async () => void (await move())).catch((error) => toast(messageOf(error)));
  return moves;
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
  if (!row) return choose({});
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
    const near = { from: at.time(down.offsetX - leastWidth + 1), to: at.time(down.offsetX + leastWidth - 1) };
    await inTurn(async () => {
      const place = span ? await findIn(row, span.from, span.to, "range") : await findIn(row, near.from, near.to, "worst");
      if (place) choose(choiceOf(row, place), place);
      else toast(`No partition of ${row.dataset} is expected there.`);
    });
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

/** The time of the selection, if it is in a row. Otherwise a move starts from the edge of the view. @param {Row} row */
function startingPoint(row) {
  const { from, to } = currentView();
  const own = model.place?.dataset === row.dataset ? model.place : undefined;
  return { own, start: own?.start ?? to, end: own?.end ?? from };
}

/** @param {Row} row @param {boolean} forward @param {boolean} extend */
async function moveAlong(row, forward, extend) {
  const { own, start, end } = startingPoint(row);
  let place;
  if (extend && own) place = await findIn(row, forward ? start : start - 1, forward ? end : end - 1, "range");
  else if (forward) place = await findIn(row, end, distantFuture, "first");
  else place = await findIn(row, distantPast, start - 1, "last");
  if (place) stepTo(row, place);
}

/** @param {Row} row @param {boolean} forward */
async function moveToGap(row, forward) {
  const { start, end } = startingPoint(row);
  const pick = forward ? "first_gap" : "last_gap";
  const further = await findIn(row, forward ? end : distantPast, forward ? distantFuture : start - 1, pick);
  const place = further ?? (await findIn(row, distantPast, distantFuture, pick));
  if (!place) return toast("This row has no gap.");
  if (!further) toast(forward ? "Round to the first gap." : "Round to the last gap.");
  stepTo(row, place);
}

/** @param {number} rows */
async function moveAcross(rows) {
  moveCursor(cursorIndex() + rows);
  const [row, start] = [rowAt(cursorIndex()), model.place?.start];
  if (row) stepTo(row, start === undefined ? undefined : await findIn(row, start, start, "worst"));
}

/** @type {Record<string, (row: Row, event: KeyboardEvent) => unknown>} */
const rowKeys = {
  ArrowUp: () => moveAcross(-1),
  ArrowDown: () => moveAcross(1),
  ArrowLeft: (row, { shiftKey }) => moveAlong(row, false, shiftKey),
  ArrowRight: (row, { shiftKey }) => moveAlong(row, true, shiftKey),
  p: (row) => moveToGap(row, false),
  n: (row) => moveToGap(row, true),
  Enter: toggle,
};

/** @param {KeyboardEvent} event */
function pressOnRow(event) {
  if (cursorIndex() < 0 && event.key !== "ArrowDown") moveCursor(0);
  const row = rowAt(Math.max(0, cursorIndex()));
  return row && rowKeys[event.key](row, event);
}

/** @type {Record<string, () => unknown>} */
const pageKeys = {
  "+": () => zoom(0.5),
  "=": () => zoom(0.5),
  "-": () => zoom(2),
  0: showAll,
  "[": () => pan(-0.25),
  "]": () => pan(0.25),
  "/": () => byId("filter").focus(),
  t: () => byId("rows").focus(),
  "?": () => byId("show-help").click(),
  b: () => document.getElementById("build")?.focus(),
  Escape: () => choose({}),
};

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof Element) || target.closest("input, dialog")) return;
  const onRows = target === byId("rows") || target === document.body || key.length === 1;
  if (onRows && Object.hasOwn(rowKeys, key)) inTurn(() => pressOnRow(event));
  else if (Object.hasOwn(pageKeys, key)) pageKeys[key]();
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
