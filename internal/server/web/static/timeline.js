// The timeline's rows. Only those on screen are fetched and drawn, so its cost does not grow with the project.

import { get, oneAtATime } from "./api.js";
import { byId, html, messageOf, toast, update } from "./dom.js";
import { change, choose, model, watch } from "./model.js";
import { paintAxis, paintBars, rowHeight, Scale } from "./paint.js";
import { glyph } from "./states.js";
import { currentView } from "./view.js";

const [scroller, labels] = [byId("rows"), byId("labels")];
export const axis = /** @type {HTMLCanvasElement} */ (byId("axis"));
export const bars = /** @type {HTMLCanvasElement} */ (byId("bars"));
const spareRows = 20;

/** @type {TimelinePage} */
let page = { total: 0, offset: 0, rows: [], boundaries: {} };
/** The row that the keyboard is on. */
let cursor = -1;
/** A dataset whose row the next answer is to point out. */
let sought = "";
/** @typedef {{row: Row, span: Span} | undefined} Drag */
/** @type {Drag} */
let dragged;

export const scale = () => new Scale(currentView(), Math.max(50, scroller.clientWidth - labels.offsetWidth));

/** @type {(index: number) => Row | undefined} */
export const rowAt = (index) => page.rows[index - page.offset];
/** @param {number} y Pixels from the top of the bars. */
export const indexAt = (y) => Math.floor((y + scroller.scrollTop) / rowHeight);
export const cursorIndex = () => cursor;

/** Puts the keyboard on a row, and scrolls to it. @param {number} index */
export function moveCursor(index) {
  cursor = Math.max(0, Math.min(page.total - 1, index));
  const top = cursor * rowHeight;
  scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + rowHeight - scroller.clientHeight));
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
  if (place?.dataset !== row.dataset || (row.keys && place.keys && row.keys !== place.keys)) return undefined;
  return { from: place.start ?? -Infinity, to: place.end ?? Infinity };
}

/** @param {Row} row @param {number} index */
function label(row, index) {
  const dataset = row.kind === "dataset" ? model.datasets.get(row.dataset) : undefined;
  const open = model.open.includes(row.dataset);
  const note = dataset?.paused ? "paused" : row.note;
  const element = html(
    "div",
    {
      id: `row-${index}`, class: "label", role: "treeitem", title: [row.label, note].filter(Boolean).join(": "),
      "data-dataset": row.dataset, "data-keys": row.keys, "aria-label": [row.label, dataset?.health, note].filter(Boolean).join(", "),
      "aria-level": row.kind === "dataset" ? 1 : 2, "aria-selected": String(index === cursor), "aria-expanded": row.expandable && String(open),
      click: (/** @type {MouseEvent} */ event) => {
        moveCursor(index);
        if (event.target === element.firstChild && row.expandable) toggle(row);
        else choose(row.dataset);
      },
    },
    html("span", { class: "twisty" }, row.expandable && (open ? "▾" : "▸")),
    dataset && glyph(dataset.health),
    html("span", { class: "name" }, row.label),
    html("span", { class: "quiet" }, note),
  );
  element.style.top = `${index * rowHeight}px`;
  return element;
}

let frame = 0;

function draw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    const shown = page.rows.map((row) => [row.dataset, row.label, row.note, model.datasets.get(row.dataset)?.health, model.datasets.get(row.dataset)?.paused]);
    update(labels, [shown, page.offset, cursor, model.open], () => page.rows.map((row, i) => label(row, page.offset + i)));
    if (rowAt(cursor)) scroller.setAttribute("aria-activedescendant", `row-${cursor}`);
    paintAxis(axis, scale());
    paintBars(bars, scale(), page, { top: scroller.scrollTop, height: scroller.clientHeight }, chosenIn);
  });
}

const load = oneAtATime(async () => {
  if (!model.view || !model.overview) return;
  const { view: { from, to }, width } = scale();
  const margin = (to - from) / 2; // so that panning has something to show at once
  const find = sought;
  sought = "";
  try {
    page = await get("timeline", {
      from: Math.floor(from - margin), to: Math.ceil(to + margin), width: Math.min(8000, 2 * width),
      find, filter: model.filter, open: model.open.join(","),
      offset: Math.max(0, indexAt(0) - spareRows), limit: Math.ceil(scroller.clientHeight / rowHeight) + 2 * spareRows,
    });
    labels.style.height = `${page.total * rowHeight}px`;
    if (page.found !== undefined) {
      const inView = page.found >= indexAt(0) && page.found < indexAt(scroller.clientHeight);
      if (!inView) scroller.scrollTop = page.found * rowHeight - scroller.clientHeight / 2;
      moveCursor(page.found);
    }
    draw();
  } catch (error) {
    toast(messageOf(error));
  }
});

/** Moves the keyboard to a dataset that was chosen elsewhere. */
function followChoice() {
  const { dataset } = model.choice;
  if (!dataset || rowAt(cursor)?.dataset === dataset) return;
  sought = dataset;
  load();
}

export function startTimeline() {
  const refresh = () => {
    draw();
    load();
  };
  watch(["view", "filter", "open", "version"], refresh);
  watch(["overview", "datasets", "place", "lit", "theme"], draw);
  watch(["choice"], followChoice);
  scroller.addEventListener("scroll", refresh);
  new ResizeObserver(refresh).observe(scroller);
}
