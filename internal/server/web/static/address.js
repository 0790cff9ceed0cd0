// Keeps what the user chose in the address, so that a view can be shared, reloaded and gone back to.

import { model, noChoice, setChoice, watch } from "./model.js";

/** @typedef {import("./model.js").Choice} Choice */

/** @param {number} seconds */
const stamp = (seconds) => new Date(Math.round(seconds) * 1000).toISOString().replace(".000", "");

/** @param {string | number} value */
const encode = (value) => encodeURIComponent(value).replace(/%3A|%2C|%2F/g, decodeURIComponent);

/** @param {Record<string, string | number | undefined>} parts */
export function addressOf(parts) {
  const given = Object.entries(parts).flatMap(([name, value]) => (value ? [`${name}=${encode(value)}`] : []));
  return `#${given.join("&")}`;
}

function currentAddress() {
  const { view, filter, open, top, choice } = model;
  return addressOf({ ...choice, filter, open: open.join(","), top, from: view && stamp(view.from), to: view && stamp(view.to) });
}

let timer = 0;

function writeAddress() {
  clearTimeout(timer);
  history.replaceState(null, "", currentAddress());
}

/**
 * Makes a choice that Back undoes.
 * @param {Partial<Choice>} choice
 * @param {Place} [place] Where it lies, if that is known.
 */
export function choose(choice, place) {
  const isNew = addressOf({ ...noChoice, ...choice }) !== addressOf(model.choice);
  writeAddress();
  setChoice(choice, { place });
  if (isNew) history.pushState(null, "", currentAddress());
}

function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const part = (/** @type {string} */ name) => parts.get(name) ?? "";
  const from = Date.parse(part("from")) / 1000;
  const to = Date.parse(part("to")) / 1000;
  const hasView = from < to;
  setChoice(
    { dataset: part("dataset"), keys: part("keys"), spec: part("spec"), build: part("build") },
    {
      view: hasView ? { from, to } : model.view,
      reveal: !hasView,
      top: Math.max(0, parseInt(part("top")) || 0),
      filter: part("filter"),
      open: part("open").split(",").filter(Boolean),
    },
  );
}

/** Reads the address, and from then on keeps it and the model in step. */
export function followAddress() {
  readAddress();
  addEventListener("popstate", readAddress);
  watch(["view", "top", "filter", "open", "choice"], () => {
    clearTimeout(timer); // browsers limit how often a page may rewrite its address
    timer = setTimeout(writeAddress, 120);
  });
}
