// All that the page knows: the server's answers, and what the user chose. Every panel is drawn from this alone.

/**
 * What the side panel is about: a build, or a dataset. `keys` is its row, and `spec` some of its partitions.
 * @typedef {{dataset: string, keys: string, spec: string, build: string}} Choice
 */

/** @type {Choice} */
export const noChoice = { dataset: "", keys: "", spec: "", build: "" };

/** The answers about a choice, before any has come. */
const unanswered = {
  /** @type {Place | undefined} Where the chosen partitions lie. */
  place: undefined,
  /** @type {Dataset | undefined} The chosen row of keys, described as a dataset is. */
  keySummary: undefined,
  /** @type {Cause | undefined} */
  why: undefined,
  /** @type {Plan | undefined} */
  plan: undefined,
  /** @type {{reads: Sets, readBy: Sets} | undefined} */
  lit: undefined,
  /** @type {TaskLog[] | undefined} */
  tasks: undefined,
  /** @type {Record<string, string | undefined>} Why an answer could not be had, by its field. */
  errors: {},
};

export const model = {
  /** @type {Overview | undefined} */
  overview: undefined,
  /** @type {Map<string, Dataset>} It is replaced whenever the server has looked again. */
  datasets: new Map(),
  /** @type {RootCause[]} */
  causes: [],
  /** @type {{seconds: number, reason: string} | undefined} Set while the server does not answer. */
  silence: undefined,

  /** @type {Span | undefined} */
  view: undefined,
  /** The first row on screen. */
  top: 0,
  filter: "",
  /** @type {Set<string> | undefined} The datasets that pass the filter, if there is one. */
  matches: undefined,
  /** @type {string[]} The datasets whose keys and members are shown. */
  open: [],
  theme: "",

  choice: noChoice,
  /** Whether the timeline is yet to move to the choice. */
  reveal: false,
  force: false,
  /** @type {string[]} The buttons whose requests are under way. */
  pending: [],
  ...unanswered,
};

/** @typedef {keyof typeof model} Field */

/** @type {{fields: Field[], listener: () => unknown}[]} */
const watchers = [];

/** @type {(fields: Field[], listener: () => unknown) => void} */
export const watch = (fields, listener) => void watchers.push({ fields, listener });

/** @param {Partial<typeof model>} changes */
export function change(changes) {
  Object.assign(model, changes);
  for (const { fields, listener } of watchers) {
    if (fields.some((field) => field in changes)) listener();
  }
}

/**
 * Makes a choice and drops the answers about the last, in one step.
 * @param {Partial<Choice>} choice
 * @param {Partial<typeof model>} more
 */
export function setChoice(choice, more = {}) {
  change({ ...unanswered, force: false, reveal: true, choice: { ...noChoice, ...choice }, ...more });
}
