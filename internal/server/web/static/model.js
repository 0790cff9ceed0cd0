// What the page shows. The part that the user chose lives in the address, so that any view can be shared.

export const model = {
  /** @type {Overview | undefined} */
  overview: undefined,
  /** @type {Map<string, Dataset>} */
  datasets: new Map(),
  /** @type {Span | undefined} */
  view: undefined,
  filter: "",
  /** @type {string[]} The datasets whose keys and members are shown. */
  open: [],
  /** The chosen dataset, and the spec of the chosen partitions in it. */
  choice: { dataset: "", spec: "" },
  /** @type {Place | undefined} Where the chosen partitions lie. */
  place: undefined,
  /** @type {{reads: Sets, readBy: Sets}} */
  lit: { reads: {}, readBy: {} },
  theme: "",
};

/** @typedef {keyof typeof model | "version"} Field "version" changes when the server has news. */

/** @type {{fields: Field[], listener: () => unknown}[]} */
const watchers = [];

/** @type {(fields: Field[], listener: () => unknown) => void} */
export const watch = (fields, listener) => void watchers.push({ fields, listener });

/** @param {Partial<typeof model> & {version?: number}} changes */
export function change(changes) {
  Object.assign(model, changes);
  for (const { fields, listener } of watchers) {
    if (fields.some((field) => field in changes)) listener();
  }
}

/** @type {(dataset: string, spec?: string) => void} */
export const choose = (dataset, spec = "") => change({ choice: { dataset, spec } });

/** The datasets that pass the filter, inputs first. */
export function filtered() {
  const text = model.filter.toLowerCase();
  return [...model.datasets.values()].filter((dataset) => dataset.name.toLowerCase().includes(text));
}

/** @param {number} seconds */
const stamp = (seconds) => new Date(Math.round(seconds) * 1000).toISOString().replace(".000", "");

function writeAddress() {
  const { view, filter, open, choice } = model;
  const parts = { ...choice, filter, open: open.join(","), from: view && stamp(view.from), to: view && stamp(view.to) };
  const text = Object.entries(parts)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${encodeURIComponent(value ?? "").replace(/%3A|%2C|%2F/g, decodeURIComponent)}`);
  history.replaceState(null, "", `#${text.join("&")}`);
}

function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const [from, to] = ["from", "to"].map((name) => Date.parse(parts.get(name) ?? "") / 1000);
  change({
    view: from < to ? { from, to } : model.view,
    filter: parts.get("filter") ?? "",
    open: parts.get("open")?.split(",") ?? [],
    choice: { dataset: parts.get("dataset") ?? "", spec: parts.get("spec") ?? "" },
  });
}

/** Reads the address, and from then on keeps it and the model in step. */
export function followAddress() {
  readAddress();
  addEventListener("hashchange", readAddress);
  let timer = 0;
  watch(["view", "filter", "open", "choice"], () => {
    clearTimeout(timer); // browsers limit how often a page may rewrite its address
    timer = setTimeout(writeAddress, 120);
  });
}
