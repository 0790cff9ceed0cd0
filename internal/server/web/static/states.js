// How each state looks. Each has a glyph and a texture as well as a colour.

import { html } from "./dom.js";

/** @type {State[]} In the order of painting: where several share a pixel, the last one shows. */
export const paintOrder = ["not due", "fresh", "kept", "waiting", "stale", "unavailable", "missing", "blocked", "rejected", "failed", "running", "unreadable"];

/** @type {Record<string, string>} */
const glyphs = {
  fresh: "✓", succeeded: "✓", kept: "◆", stale: "↻", waiting: "…", missing: "○", absent: "○", blocked: "⊘",
  unavailable: "◌", rejected: "≠", failed: "✕", running: "▸", build: "▸", late: "!", unreadable: "?", paused: "‖",
  incomplete: "⊘", died: "✕", cancelled: "–", interrupted: "–", "not due": "·", "not expected": "–",
};

/** @param {string} state */
export const glyphOf = (state) => glyphs[state] ?? "•";

/** @param {string} state */
export const glyph = (state) => html("span", { class: "glyph", "data-state": state, "aria-hidden": "true" }, glyphOf(state));

/** @type {(state: string, text?: string) => HTMLElement} */
export const badge = (state, text = state) => html("span", { class: "badge", "data-state": state }, glyph(state), ` ${text}`);

/** @type {Partial<Record<State, {path: string, width: number, alpha?: number}>>} Strokes on a tile of 8 by 8 pixels. */
const textures = {
  kept: { path: "M3 4H5", width: 2 },
  waiting: { path: "M0 2H8M0 6H8", width: 1.4 },
  stale: { path: "M-2 2L2 -2M0 8L8 0M6 10L10 6", width: 1.8 },
  unavailable: { path: "M2 0V8M6 0V8", width: 1.4 },
  missing: { path: "M2 4a2 2 0 1 0 4 0a2 2 0 1 0 -4 0", width: 1.3 },
  blocked: { path: "M0 2H4M4 6H8", width: 4, alpha: 0.45 },
  rejected: { path: "M4 1V7M1 4H7", width: 1.4 },
  failed: { path: "M0 0L8 8M8 0L0 8", width: 1.2 },
  unreadable: { path: "M-2 6L2 10M0 0L8 8M6 -2L10 2", width: 2.6, alpha: 0.5 },
  running: { path: "M2 0L6 4L2 8", width: 1.6 },
};

/** @type {Map<string, string | CanvasPattern>} */
const paints = new Map();

/** Drops the paints of the theme before. */
export const forgetPaints = () => paints.clear();

/** Returns a colour of the style sheet. @param {string} name */
export function colour(name) {
  const property = `--${name.replace(" ", "-")}`;
  if (!paints.has(property)) paints.set(property, getComputedStyle(document.documentElement).getPropertyValue(property));
  return /** @type {string} */ (paints.get(property));
}

/** Returns a state's colour with its texture. @param {State} state */
export function paintOf(state) {
  const texture = textures[state];
  if (!texture) return colour(state);
  if (!paints.has(state)) {
    const scale = Math.ceil(devicePixelRatio);
    const tile = html("canvas", { width: 8 * scale, height: 8 * scale });
    const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
    pen.scale(scale, scale);
    pen.fillStyle = colour(state);
    pen.fillRect(0, 0, 8, 8);
    Object.assign(pen, { strokeStyle: colour("mark"), lineWidth: texture.width, globalAlpha: texture.alpha ?? 0.75 });
    pen.stroke(new Path2D(texture.path));
    const pattern = /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
    pattern.setTransform(new DOMMatrix().scale(1 / scale));
    paints.set(state, pattern);
  }
  return /** @type {CanvasPattern} */ (paints.get(state));
}
