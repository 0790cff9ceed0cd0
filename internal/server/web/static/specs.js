// Turns sets of partitions into specs that name those partitions and no others.

/** In characters. A spec has to fit in an address. */
const longestValues = 1500;

/** Writes a key value as specs hold it. @param {string} value */
const escaped = (value) => (value === "*" ? "%2A" : value.replace(/[|/,%\x00-\x1f\x7f]/g, encodeURIComponent));

/** Returns as few specs as it can, by joining the values of the last key that share all else. @type {(set: PartitionSet, dataset: Dataset) => {spec: string, count: number}[]} */
export function specsOf(set, { keys, key_sizes: sizes }) {
  /** @type {Map<string, {value: string, count: number}[]>} */
  const groups = new Map();
  for (const { first, last, count, keys: tuple } of set.slices) {
    const values = keys.map((key) => escaped(tuple[key]));
    const value = values.pop() ?? "";
    const time = first === last ? first : `${first}/${last}`;
    const head = [time, ...values].filter(Boolean).join("|");
    const group = groups.get(head) ?? [];
    group.push({ value, count });
    groups.set(head, group);
  }
  return [...groups].flatMap(([head, group]) => {
    const isEveryValue = keys.length === 0 || new Set(group.map(({ value }) => value)).size === sizes.at(-1);
    if (isEveryValue) return [{ spec: head || "*", count: total(group) }];
    return chunks(group).map((chunk) => {
      const values = chunk.map(({ value }) => value).join("/");
      return { spec: head ? `${head}|${values}` : values, count: total(chunk) };
    });
  });
}

/** @param {{count: number}[]} parts */
const total = (parts) => parts.reduce((sum, { count }) => sum + count, 0);

/** @param {{value: string, count: number}[]} group */
function chunks(group) {
  /** @type {(typeof group)[]} */
  const found = [];
  let length = Infinity;
  for (const item of group) {
    if (length > longestValues) {
      found.push([]);
      length = 0;
    }
    found[found.length - 1].push(item);
    length += item.value.length + 1;
  }
  return found;
}

/** Shortens a spec's long lists of values, for show. @param {string} spec */
export function briefly(spec) {
  if (spec === "NP" || spec === "*") return "";
  const shorten = (/** @type {string} */ part) => {
    const values = part.split("/");
    return values.length > 6 && !part.includes(",") ? `${values.slice(0, 3).join("/")} and ${values.length - 3} more` : part;
  };
  return spec.split("|").map(shorten).join("|");
}
