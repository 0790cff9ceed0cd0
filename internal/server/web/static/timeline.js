// The timeline's rows. Only those on screen are fetched and drawn, so its cost does not grow with the project.

import { choose } from "./address.js";
import { get, oneAtATime } from "./api.js";
import { byId, fill, html, messageOf, update } from "./dom.js";
import { change, model, watch } from "./model.js";
import { paintAxis, paintBars, Scale } from "./paint.js";
import { glyph } from "./states.js";
import { currentView } from "./view.js";

const [scroller, labels] = [byId("rows"), byId("labels")];
export const axis = /** @type {HTMLCanvasElement} */ (byId("axis"));
export const bars = /** @type {HTMLCanvasElement} */ (byId("bars"));
const spareRows = 20;

/** @type {TimelinePage} */
let page = { total: 0, offset: 0, rows: [], boundaries: {} };
/** The number of the row that the keyboard is on. */
let cursor = -1;
/** Which row that is. Rows change places as their states change, and the keyboard goes along. */
let cursorRow = { dataset: "", keys: "" };
/** Whether that row is yet to be scrolled to. */
let seeking = false;
let loadFailed = false;
/** @typedef {{row: Row, span: Span} | undefined} Drag */
/** @type {Drag} */
let dragged;

const rowHeight = () => parseInt(getComputedStyle(scroller).getPropertyValue("--row-height"));

export const scale = () => new Scale(currentView(), Math.max(50, scroller.clientWidth - labels.offsetWidth));

/** @type {(index: number) => Row | undefined} */
export const rowAt = (index) => page.rows[index - page.offset];
/** @param {number} y Pixels from the top of the bars. */
export const indexAt = (y) => Math.floor((y + scroller.scrollTop) / rowHeight());
export const cursorIndex = () => cursor;

/** @param {Row | undefined} row */
const isCursorRow = (row) => row?.dataset === cursorRow.dataset && (row.keys ?? "") === cursorRow.keys;

/** Puts the keyboard on a row, and scrolls to it. @param {number} index */
export function moveCursor(index) {
  cursor = Math.max(0, Math.min(page.total - 1, index));
  cursorRow = { dataset: rowAt(cursor)?.dataset ?? "", keys: rowAt(cursor)?.keys ?? "" };
  const top = cursor * rowHeight();
  scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + rowHeight() - scroller.clientHeight));
  draw();
}

/** Shows a range while it is being dragged. @param {Drag} range */
export function showDrag(range) {
  dragged = range;
  draw();
}

/** @param {Row} row */
export function toggle({ dataset, expandable }) {
  if (!expandable) return;
  change({ open: model.open.includes(dataset) ? model.open.filter((name) => name !== dataset) : [...model.open, dataset] });
}

/** @type {(row: Row) => Span | undefined} */
function chosenIn(row) {
  if (dragged) return dragged.row.dataset === row.dataset && dragged.row.keys === row.keys ? dragged.span : undefined;
  const { place } = model;
  if (place?.dataset !== row.dataset || (row.keys && place.rows && !place.rows.includes(row.keys))) return undefined;
  return { from: place.start ?? -Infinity, to: place.end ?? Infinity };
}

/** Long names tend to differ at their ends, so it is the middle that gives way. @param {string} name */
function nameOf(name) {
  const letters = [...name];
  const cut = Math.max(0, letters.length - 10);
  return html("span", { class: "name" }, html("span", {}, letters.slice(0, cut).join("")), html("span", {}, letters.slice(cut).join("")));
}

/** @param {Row} row */
const noteOf = (row) => (row.kind === "dataset" && model.datasets.get(row.dataset)?.paused ? "paused" : row.note);

/** @param {Row} row @param {number} index */
function label(row, index) {
  const open = model.open.includes(row.dataset);
  const note = noteOf(row);
  const element = html(
    "div",
    {
      id: `row-${index}`, class: "label", role: "treeitem", title: [row.label, note].filter(Boolean).join(": "),
      "data-dataset": row.dataset, "data-keys": row.keys, "aria-label": [row.label, row.health, note].filter(Boolean).join(", "),
      "aria-level": row.kind === "dataset" ? 1 : 2, "aria-selected": String(index === cursor), "aria-expanded": row.expandable && String(open),
      click: (/** @type {MouseEvent} */ event) => {
        moveCursor(index);
        if (event.target === element.firstChild && row.expandable) toggle(row);
        else choose({ dataset: row.dataset, keys: row.keys ?? "" });
      },
    },
    html("span", { class: "twisty" }, row.expandable && (open ? "▾" : "▸")),
    glyph(row.health),
    nameOf(row.label),
    html("span", { class: "quiet" }, note),
  );
  element.style.top = `calc(${index} * var(--row-height))`;
  return element;
}

let frame = 0;

function draw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    const shown = page.rows.map((row) => [row.dataset, row.label, row.health, noteOf(row)]);
    update(labels, [shown, page.offset, cursor, model.open], () => page.rows.map((row, i) => label(row, page.offset + i)));
    if (rowAt(cursor)) scroller.setAttribute("aria-activedescendant", `row-${cursor}`);
    paintAxis(axis, scale());
    paintBars(bars, scale(), page, { top: scroller.scrollTop, height: scroller.clientHeight, rowHeight: rowHeight() }, chosenIn);
  });
}

/** Scrolls to where the address says, and from there to a row that is sought. */
function scrollIntoPlace() {
  if (indexAt(0) !== model.top) scroller.scrollTop = model.top * rowHeight();
  const inView = cursor >= indexAt(0) && cursor < indexAt(scroller.clientHeight);
  if (seeking && cursor >= 0 && !inView) scroller.scrollTop = cursor * rowHeight() - scroller.clientHeight / 2;
  seeking = false;
  if (indexAt(0) !== model.top) change({ top: indexAt(0) });
}

const load = oneAtATime(async () => {
  if (!model.view || !model.overview) return;
  const { view: { from, to }, width } = scale();
  const margin = (to - from) / 2; // so that panning has something to show at once
  const [sought, { filter }] = [cursorRow, model];
  try {
    page = await get("timeline", {
      from: Math.floor(from - margin), to: Math.ceil(to + margin), width: Math.min(8000, 2 * width),
      find: sought.dataset, find_keys: sought.keys, filter, open: model.open.join(","),
      offset: Math.max(0, model.top - spareRows), limit: Math.ceil(scroller.clientHeight / rowHeight()) + 2 * spareRows,
    });
    loadFailed = false;
  } catch (error) {
    loadFailed = true;
    fill(byId("rows-note"), `These rows are out of date: ${messageOf(error)}`);
    return;
  }
  fill(byId("rows-note"), page.total === 0 && filter && `No dataset, owner or key value matches “${filter}”.`);
  labels.style.height = `calc(${page.total} * var(--row-height))`;
  if (sought === cursorRow) {
    if (!isCursorRow(rowAt(cursor))) cursor = page.found ?? -1;
    scrollIntoPlace();
  }
  if (filter || model.matches) change({ matches: filter ? new Set(page.matches) : undefined });
  draw();
});

/** Moves the keyboard to a row that was chosen elsewhere. */
function followChoice() {
  const { dataset, keys } = model.choice;
  if (!dataset) return;
  cursorRow = { dataset, keys };
  seeking = true;
  load();
}

export function startTimeline() {
  const refresh = () => {
    draw();
    load();
  };
  watch(["view", "top", "filter", "open", "datasets"], refresh);
  watch(["overview", "place", "lit", "theme"], draw);
  watch(["overview"], () => loadFailed && load());
  watch(["choice"], followChoice);
  scroller.addEventListener("scroll", () => (indexAt(0) === model.top ? draw() : change({ top: indexAt(0) })));
  new ResizeObserver(refresh).observe(scroller);
}
