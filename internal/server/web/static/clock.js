// Times on the project's wall clock, whatever the browser's zone. A "wall" is a reading, counted as if it were UTC.

export const [minute, hour, day] = [60, 3600, 86400];
export const year = 365.25 * day;

/** @param {string} timeZone */
const readerOf = (timeZone) => new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });

let reader = readerOf("UTC");

/** Sets the zone, and returns the name of the one in use: UTC, if the browser does not know it. @param {string} name */
export function setZone(name) {
  try {
    reader = readerOf(name);
    return name;
  } catch {
    reader = readerOf("UTC");
    return "UTC";
  }
}

/** @param {number} instant */
function offsetAt(instant) {
  const [, sign, hours, minutes] = /GMT([+-])(\d+):(\d+)/.exec(reader.format(instant * 1000)) ?? [];
  return sign ? Number(`${sign}1`) * (Number(hours) * hour + Number(minutes) * minute) : 0;
}

/** @param {number} instant */
const wallOf = (instant) => instant + offsetAt(instant);
/** @param {number} wall */
const instantOf = (wall) => wall - offsetAt(wall - offsetAt(wall));

/** @param {string} text An RFC 3339 time. */
export const secondsOf = (text) => Date.parse(text) / 1000;

/** @param {number} instant */
export const formatTime = (instant) => new Date(wallOf(instant) * 1000).toISOString().slice(0, 16).replace("T", " ");

/** Whole days are given by their first and last dates, as a spec gives them. @type {(start: number, end: number) => string} */
export function formatSpan(start, end) {
  if (wallOf(start) % day !== 0 || wallOf(end) % day !== 0) return `From ${formatTime(start)} until ${formatTime(end)}`;
  const [first, last] = [start, end - 1].map((instant) => formatTime(instant).slice(0, 10));
  return first === last ? `All of ${first}` : `${first} to ${last}`;
}

/** @param {number} seconds */
export const formatAgo = (seconds) => (seconds < minute ? "just now" : `${formatDuration(seconds)} ago`);

/** @param {number} seconds */
export function formatDuration(seconds) {
  if (seconds < minute) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 90 * minute) return `${Math.round(seconds / minute)} min`;
  if (seconds < 2 * day) return `${Math.round(seconds / hour)} h`;
  return seconds < 2 * year ? `${Math.round(seconds / day)} days` : `${Math.round(seconds / year)} years`;
}

const month = year / 12;
const steps = [
  ...[1, 5, 15, 30].map((n) => n * minute),
  ...[1, 3, 6, 12].map((n) => n * hour),
  ...[1, 2, 7].map((n) => n * day),
  ...[1, 3, 6, 12, 24, 60].map((n) => n * month),
];
const monthNames = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** Visits the round readings from one on. @param {number} wall @param {number} step */
function* readings(wall, step) {
  if (step < month) {
    const monday = step === 7 * day ? 4 * day : 0;
    for (let at = Math.floor((wall - monday) / step) * step + monday; ; at += step) yield at;
  }
  const first = new Date(wall * 1000);
  const months = Math.round(step / month);
  for (let n = Math.floor((first.getUTCFullYear() * 12 + first.getUTCMonth()) / months) * months; ; n += months) {
    yield Date.UTC(Math.floor(n / 12), n % 12) / 1000;
  }
}

/** @param {number} wall @param {number} step */
function labelsOf(wall, step) {
  const date = new Date(wall * 1000);
  const [y, m, d] = [date.getUTCFullYear(), monthNames[date.getUTCMonth()], date.getUTCDate()];
  if (step < day) return { label: date.toISOString().slice(11, 16), context: `${d} ${m} ${y}` };
  if (step < month) return { label: `${d}`, context: `${m} ${y}` };
  return step < year ? { label: m, context: `${y}` } : { label: `${y}`, context: "" };
}

/**
 * Returns at most so many round times in a span. `context` is the larger unit, given only where it changes.
 * @param {Span} span
 * @param {number} most
 */
export function ticks({ from, to }, most) {
  const step = steps.find((length) => (to - from) / length <= most) ?? 10 * year;
  const found = [];
  let previous = "";
  for (const wall of readings(wallOf(from), step)) {
    const at = instantOf(wall);
    if (at >= to) break;
    if (at < from || wallOf(at) !== wall) continue; // the clock skips this reading
    const { label, context } = labelsOf(wall, step);
    found.push({ at, label, context: context === previous ? "" : context });
    previous = context;
  }
  return found;
}
