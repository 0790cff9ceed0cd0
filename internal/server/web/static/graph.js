// The graph of datasets, laid out in columns from sources to their last readers.

import { byId, counted, fill, svg, update } from "./dom.js";
import { choose, filtered, model, watch } from "./model.js";
import { glyphOf } from "./states.js";

const [nodeWidth, nodeHeight, columnGap, rowGap, margin] = [158, 42, 46, 12, 12];
/** A larger graph is a tangle, so only a part of it is drawn. */
const mostNodes = 80;

/** @typedef {{dataset: Dataset, column: number, y: number}} GraphNode */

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

/** Puts each dataset right of its inputs, and as level with them as its column allows. @param {Dataset[]} datasets Inputs first. */
function layOut(datasets) {
  /** @type {Map<string, GraphNode>} */
  const nodes = new Map();
  /** @type {GraphNode[][]} */
  const columns = [];
  const inputsOf = (/** @type {Dataset} */ { name, inputs }) => inputs.flatMap((input) => (input === name ? [] : nodes.get(input) ?? []));
  for (const dataset of datasets) {
    const node = { dataset, column: Math.max(-1, ...inputsOf(dataset).map(({ column }) => column)) + 1, y: 0 };
    nodes.set(dataset.name, node);
    (columns[node.column] ??= []).push(node);
  }
  const pitch = nodeHeight + rowGap;
  const height = Math.max(0, ...columns.map((column) => column.length)) * pitch;
  columns.forEach((column, i) => {
    column.forEach((node, row) => {
      const inputs = inputsOf(node.dataset);
      node.y = i === 0 ? (height - column.length * pitch) / 2 + row * pitch : inputs.reduce((sum, { y }) => sum + y, 0) / inputs.length;
    });
    column.sort((a, b) => a.y - b.y);
    let free = 0;
    column.forEach((node, row) => {
      node.y = Math.min(Math.max(node.y, free), height - (column.length - row) * pitch);
      free = node.y + pitch;
    });
  });
  return { nodes: [...nodes.values()], inputsOf, width: columns.length * (nodeWidth + columnGap) - columnGap, height };
}

/** @param {GraphNode} node */
const leftOf = (node) => node.column * (nodeWidth + columnGap);

/** @param {GraphNode} from @param {GraphNode} to */
function edge(from, to) {
  const [x1, y1, x2, y2] = [leftOf(from) + nodeWidth, from.y + nodeHeight / 2, leftOf(to) - 1, to.y + nodeHeight / 2];
  const { dataset } = model.choice;
  const classes = ["edge", to.dataset.kind === "composite" && "member", to.dataset.name === dataset && "reads", from.dataset.name === dataset && "read-by"];
  const bend = columnGap * 0.55;
  // An edge that skips columns runs along the gap between two rows, so that it does not seem to end at a node on its way.
  const lane = y1 + ((y2 < y1 ? -1 : 1) * (nodeHeight + rowGap)) / 2;
  const [turn, back] = [x1 + columnGap, x2 - columnGap];
  const path = to.column - from.column > 1
    ? `M${x1} ${y1}C${x1 + bend} ${y1} ${turn - bend} ${lane} ${turn} ${lane}H${back}C${back + bend} ${lane} ${x2 - bend} ${y2} ${x2} ${y2}`
    : `M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}`;
  return svg("path", { class: classes.filter(Boolean).join(" "), d: path, "marker-end": "url(#arrow)" });
}

/** @param {Dataset} dataset */
function healthOf({ health, counts, late, paused }) {
  const count = health === "fresh" ? undefined : counts[health];
  return [paused && "paused", count ? `${count.toLocaleString("en")} ${health}` : health, late > 0 && "late"].filter(Boolean).join(" · ");
}

/** @param {GraphNode} node */
function box(node) {
  const { name, kind, health } = node.dataset;
  const summary = `${name}, ${kind}: ${healthOf(node.dataset)}`;
  return svg(
    "g",
    {
      class: name === model.choice.dataset ? "node chosen" : "node", transform: `translate(${leftOf(node)} ${node.y})`,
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
  update(byId("graph"), [datasets, model.choice.dataset], () => {
    if (datasets.length === 0) return [];
    const { nodes, inputsOf, width, height } = layOut(datasets);
    const size = { width: width + 2 * margin, height: height + margin };
    const arrow = svg("marker", { id: "arrow", markerUnits: "userSpaceOnUse", markerWidth: 7, markerHeight: 8, refX: 6, refY: 4, orient: "auto" }, svg("path", { d: "M0 0L7 4L0 8Z" }));
    const edges = nodes.flatMap((node) => inputsOf(node.dataset).map((input) => edge(input, node)));
    return [svg("svg", { ...size, viewBox: `${-margin} ${-rowGap / 2} ${size.width} ${size.height}` }, arrow, ...edges, ...nodes.map(box))];
  });
}

export const startGraph = () => watch(["datasets", "filter", "choice"], draw);
