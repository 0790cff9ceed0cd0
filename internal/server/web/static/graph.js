// The graph of datasets, with the health of each.

import { choose } from "./address.js";
import { filtered } from "./derived.js";
import { byId, counted, fill, svg, update } from "./dom.js";
import { columnGap, layOut, leftOf, nodeHeight, nodeWidth } from "./layout.js";
import { model, watch } from "./model.js";
import { glyphOf } from "./states.js";

const margin = 20;
/** A larger graph is a tangle, so only a part of it is drawn. */
const mostNodes = 80;

/** @typedef {import("./layout.js").Slot} Slot */

/** Picks the datasets to draw: all that fit, or else the chosen one's neighbours, or else those in trouble first. */
function visible() {
  const all = filtered();
  if (all.length <= mostNodes) return all;
  const chosen = model.datasets.get(model.choice.dataset);
  const ranked = chosen
    ? [chosen, ...all.filter(({ name, inputs }) => chosen.inputs.includes(name) || inputs.includes(chosen.name))]
    : all.toSorted((a, b) => Number(a.health === "fresh") - Number(b.health === "fresh"));
  const kept = new Set(ranked.slice(0, mostNodes));
  return all.filter((dataset) => kept.has(dataset));
}

/** Returns the path that ends at a slot's left side, through any lanes before it. @type {(from: Slot, to: Slot) => string} */
function pathOf(from, to) {
  const [x1, x2, bend] = [leftOf(from) + nodeWidth, leftOf(to) - 1, columnGap * 0.55];
  const start = from.lane ? `${pathOf(from.inputs[0], from)}H${x1}` : `M${x1} ${from.y}`;
  return `${start}C${x1 + bend} ${from.y} ${x2 - bend} ${to.y} ${x2} ${to.y}`;
}

/** Returns the path that leaves one box on the right, and returns beneath it to another's left side. @type {(from: Slot, to: Slot) => string} */
function pathBack(from, to) {
  const [x1, x2, turn] = [leftOf(from) + nodeWidth, leftOf(to) - 1, 22];
  const [y1, y2] = [from.y + 8, to.y + 8];
  const below = Math.max(from.y, to.y) + nodeHeight / 2 + 6;
  return `M${x1} ${y1}C${x1 + turn} ${y1} ${x1 + turn} ${below} ${x1} ${below}H${x2}C${x2 - turn} ${below} ${x2 - turn} ${y2} ${x2} ${y2}`;
}

/** @param {Slot} from @param {Slot} to */
function edge(from, to, back = false) {
  const { dataset } = model.choice;
  const classes = ["edge", back && "back", to.dataset.kind === "composite" && "member", to.dataset.name === dataset && "reads", from.dataset.name === dataset && "read-by"];
  const title = svg("title", {}, `${to.dataset.name} reads ${back ? "earlier partitions of " : ""}${from.dataset.name}`);
  return svg("path", { class: classes.filter(Boolean).join(" "), d: back ? pathBack(from, to) : pathOf(from, to), "marker-end": "url(#arrow)" }, title);
}

/** @param {Dataset} dataset */
function healthOf({ health, counts, late, paused }) {
  const count = health === "fresh" ? undefined : counts[health];
  return [paused && "paused", count ? `${count.toLocaleString("en")} ${health}` : health, late > 0 && "late"].filter(Boolean).join(" · ");
}

/** The graph is one stop for Tab, and the arrows move within it. @type {(event: KeyboardEvent, name: string) => void} */
function pressOnBox(event, name) {
  const box = /** @type {Element} */ (event.currentTarget);
  const { key } = event;
  if (key === "Enter" || key === " ") choose({ dataset: name });
  else if (key === "ArrowRight" || key === "ArrowDown") /** @type {SVGElement | null} */ (box.nextElementSibling)?.focus();
  else if (key === "ArrowLeft" || key === "ArrowUp") /** @type {SVGElement | null} */ (box.previousElementSibling)?.focus();
  else return;
  event.preventDefault();
}

/** @param {Slot} node @param {number} index */
function box(node, index) {
  const { name, kind, health } = node.dataset;
  const summary = `${name}, ${kind}: ${healthOf(node.dataset)}`;
  return svg(
    "g",
    {
      class: name === model.choice.dataset ? "node chosen" : "node", transform: `translate(${leftOf(node)} ${node.y - nodeHeight / 2})`,
      role: "button", tabindex: index === 0 ? 0 : -1, "aria-label": summary, "data-state": health, "data-key": name,
      click: () => choose({ dataset: name }),
      keydown: (/** @type {KeyboardEvent} */ event) => pressOnBox(event, name),
    },
    svg("title", {}, summary),
    svg("rect", { class: "box", width: nodeWidth, height: nodeHeight, rx: kind === "source" ? nodeHeight / 2 : 7, "stroke-dasharray": kind === "composite" && "4 3" }),
    svg("text", { class: "glyph", x: 19, y: 26, "text-anchor": "middle", "font-size": 15 }, glyphOf(health)),
    svg("text", { class: "name", x: 34, y: 18 }, name.length > 17 ? `${name.slice(0, 7)}…${name.slice(-9)}` : name),
    svg("text", { class: "quiet", x: 34, y: 33 }, healthOf(node.dataset)),
  );
}

function draw() {
  const datasets = visible();
  const part = datasets.length < model.datasets.size ? `${datasets.length} of ` : "";
  fill(byId("graph-note"), part + counted(model.datasets.size, "dataset"));
  // Where the selection decides what is drawn, a fixed height keeps the timeline from jumping under the pointer.
  byId("graph").classList.toggle("fixed", model.datasets.size > mostNodes);
  update(byId("graph"), [datasets, model.choice.dataset], () => {
    if (datasets.length === 0) return [];
    const { slots, backEdges, width, height } = layOut(datasets);
    const nodes = slots.filter(({ lane }) => !lane);
    const size = { width: width + 2 * margin, height: height + 6 };
    const arrow = svg("marker", { id: "arrow", markerUnits: "userSpaceOnUse", markerWidth: 7, markerHeight: 8, refX: 6, refY: 4, orient: "auto" }, svg("path", { d: "M0 0L7 4L0 8Z" }));
    const edges = nodes.flatMap((node) => node.inputs.map((input) => edge(input, node)));
    const cycles = backEdges.map(({ from, to }) => edge(from, to, true));
    return [svg("svg", { ...size, viewBox: `${-margin} 0 ${size.width} ${size.height}` }, arrow, ...edges, ...cycles, svg("g", {}, ...nodes.map(box)))];
  });
}

export const startGraph = () => watch(["datasets", "matches", "choice"], draw);
