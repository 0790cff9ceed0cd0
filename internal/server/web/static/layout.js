// Lays the graph out in columns, from sources to their last readers.

export const [nodeWidth, nodeHeight, columnGap] = [158, 42, 46];
const [nodePitch, lanePitch] = [nodeHeight + 12, 10];

/**
 * A place in a column: a dataset's box, or a lane through which its edges pass on their way to later columns.
 * @typedef {{dataset: Dataset, column: number, lane: boolean, y: number, inputs: Slot[]}} Slot
 */

/** @param {Slot} slot */
export const leftOf = (slot) => slot.column * (nodeWidth + columnGap);
/** @param {Slot} slot */
const pitchOf = (slot) => (slot.lane ? lanePitch : nodePitch);
/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** @param {Dataset[]} datasets Inputs first. */
function intoColumns(datasets) {
  /** @type {Slot[][]} */
  const columns = [];
  /** @type {Map<string, Slot[]>} Each dataset's box, and then its lanes. */
  const trails = new Map();
  /** @param {Slot} slot */
  const place = (slot) => {
    (columns[slot.column] ??= []).push(slot);
    return slot;
  };
  for (const dataset of datasets) {
    const read = dataset.inputs.map((name) => trails.get(name)).filter((trail) => trail !== undefined);
    const column = Math.max(-1, ...read.map(([box]) => box.column)) + 1;
    const inputs = read.map((trail) => {
      const first = trail[0].column;
      for (let next = first + trail.length; next < column; next++) {
        trail.push(place({ dataset: trail[0].dataset, column: next, lane: true, y: 0, inputs: trail.slice(-1) }));
      }
      return trail[column - 1 - first];
    });
    trails.set(dataset.name, [place({ dataset, column, lane: false, y: 0, inputs })]);
  }
  return columns;
}

/** Returns the edges of cycles: those from a box to itself, or to one that was placed before it. @param {Slot[]} slots */
function backEdgesOf(slots) {
  const boxes = new Map(slots.filter(({ lane }) => !lane).map((box) => [box.dataset.name, box]));
  return [...boxes.values()].flatMap((to) => {
    const undrawn = to.dataset.inputs.filter((name) => !to.inputs.some(({ dataset }) => dataset.name === name));
    return undrawn.map((name) => boxes.get(name)).filter((from) => from !== undefined).map((from) => ({ from, to }));
  });
}

/** Puts each slot's middle as level with its inputs as its column allows. @param {Dataset[]} datasets Inputs first. */
export function layOut(datasets) {
  const columns = intoColumns(datasets);
  const height = Math.max(...columns.map((column) => sum(column.map(pitchOf))));
  for (const column of columns) {
    let rest = sum(column.map(pitchOf));
    let free = column === columns[0] ? (height - rest) / 2 : 0;
    for (const slot of column) slot.y = sum(slot.inputs.map(({ y }) => y)) / Math.max(1, slot.inputs.length);
    for (const slot of column.sort((a, b) => a.y - b.y)) {
      const pitch = pitchOf(slot);
      const top = Math.min(Math.max(slot.y - pitch / 2, free), height - rest);
      [slot.y, free, rest] = [top + pitch / 2, top + pitch, rest - pitch];
    }
  }
  const slots = columns.flat();
  return { slots, backEdges: backEdgesOf(slots), width: columns.length * (nodeWidth + columnGap) - columnGap, height };
}
