// Paints the timeline's axis, bars and legend.

import { secondsOf, ticks } from "./clock.js";
import { html } from "./dom.js";
import { model } from "./model.js";
import { colour, paintOf, paintOrder } from "./states.js";

/** The part of a row that holds its bar. On a narrow screen a row is higher, and has its name above that. */
const trackHeight = 28;
const [inset, barHeight] = [5, 18];
/** A gap of one hour in ten years must still be seen. */
export const leastWidth = 3;

/** @typedef {CanvasRenderingContext2D} Pen */

/** Maps time to pixels. */
export class Scale {
  /** @param {Span} view @param {number} width */
  constructor(view, width) {
    this.view = view;
    this.width = width;
    this.perPixel = (view.to - view.from) / width;
  }

  /** Times out of view land just beyond the edges. @param {number} time */
  x(time) {
    return Math.max(-9, Math.min(this.width + 9, Math.round((time - this.view.from) / this.perPixel)));
  }

  /** @param {number} x */
  time(x) {
    return this.view.from + x * this.perPixel;
  }

  /** Returns the left edge and the width of a stretch, widened about its middle if need be. @type {(from: number, to: number, least?: number) => [number, number]} */
  extent = (from, to, least = leastWidth) => {
    const [left, width] = [this.x(from), this.x(to) - this.x(from)];
    return width >= least ? [left, width] : [left - Math.floor((least - width) / 2), least];
  };

  ticks() {
    return ticks(this.view, this.width / 52);
  }
}

/** Sizes and clears a canvas. @type {(canvas: HTMLCanvasElement, width: number, height: number) => Pen} */
function penOf(canvas, width, height) {
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/** @type {(pen: Pen, paint: string | CanvasPattern, x: number, y: number, width: number, height: number) => void} */
function box(pen, paint, x, y, width, height) {
  pen.fillStyle = paint;
  pen.fillRect(x, y, width, height);
}

/** Visits the starts and ends in a list. @param {number[]} list @returns {Generator<[number, number]>} */
export function* stretches(list = []) {
  for (let i = 0; i < list.length; i += 2) yield [list[i], list[i + 1]];
}

/** @param {HTMLCanvasElement} canvas @param {Scale} scale */
export function paintAxis(canvas, scale) {
  const pen = penOf(canvas, scale.width, 36);
  const family = getComputedStyle(canvas).fontFamily;
  let taken = Infinity;
  for (const { at, label, context } of scale.ticks().reverse()) {
    const x = scale.x(at);
    box(pen, colour("line"), x, 20, 1, 16);
    Object.assign(pen, { fillStyle: colour("quiet"), font: `11px ${family}` });
    pen.fillText(label, x + 4, 30);
    Object.assign(pen, { fillStyle: colour("ink"), font: `600 11px ${family}` });
    if (context && x + pen.measureText(context).width + 8 < taken) {
      pen.fillText(context, x + 4, 14);
      taken = x;
    }
  }
  const now = scale.x(model.overview?.now ?? 0);
  pen.fillStyle = colour("accent");
  pen.fill(new Path2D(`M${now - 4} 30h9l-4.5 6Z`));
}

/** @type {(pen: Pen, scale: Scale, row: Row, boundaries: number[]) => void} */
function paintStates(pen, scale, row, boundaries) {
  box(pen, colour("not expected"), 0, inset + barHeight / 2, scale.width, 0.5);
  for (const state of paintOrder) {
    for (const [from, to] of stretches(row.states[state])) {
      const [x, width] = scale.extent(from, to, state === "fresh" || state === "not due" ? 1 : leastWidth);
      box(pen, width > leastWidth + 1 ? paintOf(state) : colour(state), x, inset, width, barHeight);
    }
  }
  for (const at of boundaries) box(pen, colour("panel"), scale.x(at), inset, 1, barHeight);
  for (const [from, to] of stretches(row.late)) {
    const [x, width] = scale.extent(from, to);
    box(pen, colour("late"), x, inset - 4, width, 3);
  }
  Object.assign(pen, { strokeStyle: colour("quiet"), lineWidth: 1.5 });
  for (const [mark, hook] of [[row.start, 4], [row.end, -4]]) {
    if (mark === undefined || hook === undefined) continue;
    pen.stroke(new Path2D(`M${scale.x(mark) + hook} ${inset - 2}h${-hook}v${barHeight + 4}h${hook}`));
  }
}

/** @type {WeakMap<PartitionSet, Map<string, Span[]>>} Sets can be large, and each frame asks again. */
const knownSpans = new WeakMap();

/** Returns the stretches of a row that some sets hold. @type {(row: Row, sets?: Sets) => Span[]} */
function spansIn({ dataset, keys = "", key_values: values = {} }, sets = {}) {
  if (!Object.hasOwn(sets, dataset)) return [];
  const set = sets[dataset];
  const known = knownSpans.get(set) ?? new Map();
  if (!known.has(keys)) {
    const own = set.slices.filter((slice) => Object.entries(values).every(([key, value]) => slice.keys[key] === value));
    const distinct = [...new Map(own.map((slice) => [`${slice.start}/${slice.end}`, slice])).values()];
    known.set(keys, distinct.map(({ start, end }) => ({ from: start ? secondsOf(start) : -Infinity, to: end ? secondsOf(end) : Infinity })));
    knownSpans.set(set, known);
  }
  return known.get(keys);
}

/** @type {(pen: Pen, extent: [number, number], tone: string, dashes?: number[]) => void} */
function outline(pen, [x, width], tone, dashes = []) {
  Object.assign(pen, { strokeStyle: colour(tone), lineWidth: 2 });
  pen.setLineDash(dashes);
  pen.beginPath();
  pen.roundRect(x - 2, inset - 2, width + 4, barHeight + 4, 3);
  pen.stroke();
  pen.setLineDash([]);
}

const readByDashes = [4, 2];

/** Outlines the chosen partitions and what they touch, and veils the rest. @type {(pen: Pen, scale: Scale, row: Row, chosen?: Span) => void} */
function paintChoice(pen, scale, row, chosen) {
  /** @param {Span[]} spans */
  const extents = (spans) => spans.map(({ from, to }) => scale.extent(from, to));
  const [own, reads, readBy] = [chosen ? [chosen] : [], spansIn(row, model.lit?.reads), spansIn(row, model.lit?.readBy)].map(extents);
  if (model.place) {
    let from = 0;
    pen.globalAlpha = 0.38;
    for (const [x, width] of [...own, ...reads, ...readBy, [scale.width, 0]].sort((a, b) => a[0] - b[0])) {
      if (x > from) box(pen, colour("panel"), from, inset, x - from, barHeight);
      from = Math.max(from, x + width);
    }
    pen.globalAlpha = 1;
  }
  for (const extent of reads) outline(pen, extent, "reads");
  for (const extent of readBy) outline(pen, extent, "read-by", readByDashes);
  for (const extent of own) outline(pen, extent, "ink");
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scale} scale
 * @param {TimelinePage} page
 * @param {{top: number, height: number, rowHeight: number}} port The part of all rows that is on screen, in pixels.
 * @param {(row: Row) => Span | undefined} chosenIn
 */
export function paintBars(canvas, scale, page, port, chosenIn) {
  const pen = penOf(canvas, scale.width, port.height);
  for (const { at } of scale.ticks()) box(pen, colour("tint"), scale.x(at), 0, 1, port.height);
  page.rows.forEach((row, i) => {
    const y = (page.offset + i) * port.rowHeight - port.top;
    if (y < -port.rowHeight || y > port.height) return;
    pen.save();
    pen.translate(0, y + port.rowHeight - trackHeight);
    paintStates(pen, scale, row, page.boundaries[row.calendar ?? ""] ?? []);
    paintChoice(pen, scale, row, chosenIn(row));
    pen.restore();
  });
  box(pen, colour("accent"), scale.x(model.overview?.now ?? 0), 0, 1, port.height);
}

/** Returns the legend's items, painted as the timeline paints them. */
export function legend() {
  /** @type {(name: string, paint: (pen: Pen) => void) => HTMLElement} */
  const item = (name, paint) => {
    const canvas = html("canvas", { "aria-hidden": "true" });
    paint(penOf(canvas, 16, 16));
    return html("li", {}, canvas, name);
  };
  /** @type {(tone: string, dashes?: number[]) => (pen: Pen) => void} */
  const outlined = (tone, dashes) => (pen) => {
    pen.scale(16 / trackHeight, 16 / trackHeight);
    outline(pen, [inset, barHeight], tone, dashes);
  };
  return [
    ...[...paintOrder.slice(1), paintOrder[0]].map((state) => item(state, (pen) => box(pen, paintOf(state), 0, 0, 16, 16))),
    item("not expected", (pen) => box(pen, colour("not expected"), 0, 8, 16, 1)),
    item("late", (pen) => box(pen, colour("late"), 0, 2, 16, 3)),
    item("reads", outlined("reads")),
    item("read by", outlined("read-by", readByDashes)),
  ];
}
