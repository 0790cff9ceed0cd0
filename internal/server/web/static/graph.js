// The graph of datasets, with the health of each.

import { byId, counted, fill, svg, update } from "./dom.js";
import { columnGap, layOut, leftOf, nodeHeight, nodeWidth } from "./layout.js";
import { choose, filtered, model, watch } from "./model.js";
import { glyphOf } from "./states.js";

const margin = 12;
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

/** @param {Slot} from @param {Slot} to */
function edge(from, to) {
  const { dataset } = model.choice;
  const classes = ["edge", to.dataset.kind === "composite" && "member", to.dataset.name === dataset && "reads", from.dataset.name === dataset && "read-by"];
  return svg("path", { class: classes.filter(Boolean).join(" "), d: pathOf(from, to), "marker-end": "url(#arrow)" });
}

/** @param {Dataset} dataset */
function healthOf({ health, counts, late, paused }) {
  const count = health === "fresh" ? undefined : counts[health];
  return [paused && "paused", count ? `${count.toLocaleString("en")} ${health}` : health, late > 0 && "late"].filter(Boolean).join(" · ");
}

/** @param {Slot} node */
function box(node) {
  const { name, kind, health } = node.dataset;
  const summary = `${name}, ${kind}: ${healthOf(node.dataset)}`;
  return svg(
    "g",
    {
      class: name === model.choice.dataset ? "node chosen" : "node", transform: `translate(${leftOf(node)} ${node.y - nodeHeight / 2})`,
      role: "button", tabindex: 0, "aria-label": summary, "data-state": health, "data-key": name,
      click: () => choose(name),
      keydown: (/** @type {KeyboardEvent} */ { key }) => (key === "Enter" || key === " ") && choose(name),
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
    const { slots, width, height } = layOut(datasets);
    const nodes = slots.filter(({ lane }) => !lane);
    const size = { width: width + 2 * margin, height: height + margin / 2 };
    const arrow = svg("marker", { id: "arrow", markerUnits: "userSpaceOnUse", markerWidth: 7, markerHeight: 8, refX: 6, refY: 4, orient: "auto" }, svg("path", { d: "M0 0L7 4L0 8Z" }));
    const edges = nodes.flatMap((node) => node.inputs.map((input) => edge(input, node)));
    return [svg("svg", { ...size, viewBox: `${-margin} 0 ${size.width} ${size.height}` }, arrow, ...edges, ...nodes.map(box))];
  });
}

export const startGraph = () => watch(["datasets", "filter", "choice"], draw);
