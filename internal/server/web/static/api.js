// Calls the server.

import { askForToken, currentToken, headerOf } from "./token.js";

/** In milliseconds. The server itself gives up on a question after a minute. */
const longestWait = 70_000;

/** A refusal by the server, with its cause and likely fix as the message. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {(error: unknown, status: number) => boolean} */
export const isRefusal = (error, status) => error instanceof Refusal && error.status === status;

/** @type {(path: string, init: RequestInit) => Promise<any>} */
async function call(path, init) {
  const token = currentToken();
  const headers = { "Content-Type": "application/json", ...headerOf(token) };
  const limit = AbortSignal.timeout(longestWait);
  const signal = init.signal ? AbortSignal.any([init.signal, limit]) : limit;
  const response = await fetch(`api/v1/${path}`, { ...init, headers, signal });
  if (response.ok) return response.json();
  if (response.status === 401) askForToken(token);
  // A proxy's error page is not JSON.
  const body = await response.json().catch(() => ({ error: `${response.status} ${response.statusText}` }));
  throw new Refusal(response.status, [body.error, body.fix].filter(Boolean).join("\n"));
}

/** @type {(path: string, query?: Record<string, string | number | boolean | undefined>, signal?: AbortSignal) => Promise<any>} */
export function get(path, query = {}, signal) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "" && value !== false);
  return call(`${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`, { signal });
}

/** @type {(path: string, body?: object) => Promise<any>} */
export const post = (path, body) => call(path, { method: "POST", body: body && JSON.stringify(body) });

/**
 * Wraps a task so that it never overlaps itself: calls that come while it runs cause one more run.
 * A call ends once a run that began after it has.
 * @param {() => Promise<void>} task
 */
export function oneAtATime(task) {
  let last = Promise.resolve();
  let queued = false;
  const run = () => {
    queued = false;
    return task();
  };
  return () => {
    if (!queued) last = last.then(run, run);
    queued = true;
    return last;
  };
}
