// The graph of datasets, with the health of each.

import { choose } from "./address.js";
import { filtered, passesFilter } from "./derived.js";
import { byId, counted, fill, html, svg, update } from "./dom.js";
import { columnGap, layOut, leftOf, nodeHeight, nodeWidth } from "./layout.js";
import { model, watch } from "./model.js";
import { glyphOf } from "./states.js";

const margin = 20;
/** A graph that is too wide shrinks so far, and then scrolls. */
const leastScale = 0.8;
/** A larger graph is a tangle, so only a part of it is drawn. */
const mostNodes = 80;

/** @typedef {import("./layout.js").Slot} Slot */

/** Each root cause's dataset, followed by those that it holds up. */
function inTrouble() {
  const names = model.causes.flatMap((cause) => [cause.dataset, ...cause.holds_up.map(({ dataset }) => dataset)]);
  return names.flatMap((name) => model.datasets.get(name) ?? []);
}

/** Picks the datasets to draw: all that fit, or else the chosen one's neighbours, or else those in the most pressing trouble. */
function visible() {
  const all = filtered();
  if (all.length <= mostNodes) return all;
  const chosen = model.datasets.get(model.choice.dataset);
  const ranked = chosen
    ? [chosen, ...all.filter(({ name, inputs }) => chosen.inputs.includes(name) || inputs.includes(chosen.name))]
    : [...inTrouble().filter(({ name }) => passesFilter(name)), ...all];
  const kept = new Set([...new Set(ranked)].slice(0, mostNodes));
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

const ruler = /** @type {CanvasRenderingContext2D} */ (html("canvas").getContext("2d"));
ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;

/** Takes letters from the middle of a name until it fits its box. @param {string} name */
function fitted(name) {
  let text = name;
  for (let kept = Math.min(name.length - 1, 24); ruler.measureText(text).width > nodeWidth - 40; kept--) {
    text = `${name.slice(0, Math.ceil(kept / 2))}…${name.slice(-Math.floor(kept / 2))}`;
  }
  return text;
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
    svg("text", { class: "name", x: 34, y: 18 }, fitted(name)),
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
    const picture = svg("svg", { width: size.width, viewBox: `${-margin} 0 ${size.width} ${size.height}` }, arrow, ...edges, ...cycles, svg("g", {}, ...nodes.map(box)));
    picture.style.minWidth = `${size.width * leastScale}px`;
    return [picture];
  });
}

/** The dataset that the graph was last scrolled to. */
let centred = "";

/** Scrolls to the chosen dataset or, when the page opens, to the most pressing one. */
function centre() {
  const name = model.choice.dataset || centred || model.causes[0]?.dataset;
  const graph = byId("graph");
  const node = name && name !== centred && graph.querySelector(`[data-key="${CSS.escape(name)}"]`);
  if (!node) return;
  centred = name;
  const [box, port] = [node.getBoundingClientRect(), graph.getBoundingClientRect()];
  if (box.top < port.top || box.bottom > port.bottom) graph.scrollTop += box.top - port.top - (port.height - box.height) / 2;
  if (box.left < port.left || box.right > port.right) graph.scrollLeft += box.left - port.left - (port.width - box.width) / 2;
}

export function startGraph() {
  watch(["datasets", "matches", "choice"], draw);
  watch(["datasets", "choice"], centre);
}
