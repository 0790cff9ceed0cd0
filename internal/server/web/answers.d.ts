// The API's answers, as far as the page reads them. /openapi.json has them whole.

type State = "fresh" | "kept" | "stale" | "waiting" | "unavailable" | "missing" | "blocked" | "rejected" | "failed" | "running" | "unreadable" | "not due" | "not expected";

/** A stretch of time in Unix seconds, half-open. */
interface Span { from: number; to: number }

interface Overview {
  project: string;
  timezone: string;
  now: number;
  /** The real time, by which builds and tasks go. */
  clock: number;
  survey: number;
  role: "scheduling" | "standby" | "watching";
  environment?: string;
  can_write: boolean;
  problems: { title: string; detail: string; fix?: string; since?: number; itemised?: boolean }[];
  builds: Build[];
}

interface Dataset {
  name: string;
  kind: "source" | "job" | "composite";
  description?: string;
  owner?: string;
  grain: string;
  keys: string[];
  key_sizes: number[];
  inputs: string[];
  aliases?: Record<string, string>;
  paused: boolean;
  health: State;
  counts: Partial<Record<State, number>>;
  late: number;
  start?: string;
  end?: string;
  first?: string;
  last?: string;
  next_due?: string;
}

interface RootCause {
  kind: "unreadable" | "reading" | "resting" | "failed" | "rejected" | "absent" | "unavailable" | "blocked" | "cancelled" | "paused" | "slow" | "unbuilt" | "unchecked" | "held";
  dataset: string;
  owner?: string;
  pressing: boolean;
  late: boolean;
  count: number;
  spec: string;
  elsewhere: number;
  since?: number;
  detail?: string;
  event?: "task" | "read" | "stale" | "due";
  until?: number;
  tasks?: number;
  seconds?: number;
  holds_up: { dataset: string; count: number; late: boolean }[];
}

interface Row {
  kind: "dataset" | "keys" | "member";
  dataset: string;
  label: string;
  health: State;
  note?: string;
  keys?: string;
  key_values?: Record<string, string>;
  expandable?: boolean;
  calendar?: string;
  start?: number;
  end?: number;
  /** Each list is the starts and ends of stretches, in turn. */
  states: Partial<Record<State, number[]>>;
  late?: number[];
}

interface TimelinePage { total: number; offset: number; found?: number; matches?: string[]; rows: Row[]; boundaries: Record<string, number[]> }

interface Place {
  dataset: string;
  spec: string;
  /** The spec of the worst partition in it. */
  worst: string;
  state: State;
  late: boolean;
  count: number;
  /** The rows of keys that it touches, unless it touches all. */
  rows?: string[];
  start?: number;
  end?: number;
}

interface Slice { keys: Record<string, string>; first?: string; last?: string; start?: string; end?: string; count: number }
interface PartitionSet { count: number; slices: Slice[] }
type Sets = Record<string, PartitionSet>;
interface Deps { inputs: Sets }
interface Plan { build: Sets; blocked: Sets; waiting: Sets; absent: Sets; rejected: Sets; overwrites: Sets }

interface Cause {
  dataset: string;
  partition: string;
  state: string;
  reason?: string;
  rule?: string;
  at?: string;
  others?: number;
  causes?: Cause[];
}

interface Build {
  id: string;
  command: string;
  state: "running" | "succeeded" | "failed" | "incomplete" | "cancelled" | "interrupted" | "died";
  started: string;
  ended?: string;
  planned?: number;
  built: number;
  failed: number;
  error?: string;
  cause?: string;
  datasets?: { name: string; total: number; built: number; skipped: number; failed: number }[];
}

interface TaskLog {
  build: number;
  dataset: string;
  partitions: string;
  started: string;
  seconds: number;
  attempts: number;
  running?: boolean;
  error?: string;
  log?: string;
}

interface Declared { datasets: Sets; warnings?: string[] }
