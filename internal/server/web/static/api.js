// Calls the server. The token travels in a header and never in a cookie, so no other site can borrow it.

import { byId } from "./dom.js";

const tokenKey = "partita-token";

/** A refusal by the server, with its cause and likely fix as the message. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {Promise<void> | undefined} */
let signingIn;

function signIn() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("sign-in"));
  const input = /** @type {HTMLInputElement} */ (byId("token"));
  signingIn ??= new Promise((resolve) => {
    dialog.onclose = () => {
      sessionStorage.setItem(tokenKey, input.value.trim());
      input.value = "";
      signingIn = undefined;
      resolve();
    };
    dialog.showModal();
  });
  return signingIn;
}

/** @type {(path: string, init: RequestInit) => Promise<any>} */
async function call(path, init) {
  const token = sessionStorage.getItem(tokenKey);
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/v1/${path}`, { ...init, headers });
  if (response.status === 401) {
    await signIn();
    return call(path, init);
  }
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, [body.error, body.fix].filter(Boolean).join("\n"));
  return body;
}

/** @type {(path: string, query?: Record<string, string | number | boolean | undefined>) => Promise<any>} */
export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "" && value !== false);
  return call(`${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`, {});
}

/** @type {(path: string, body?: object) => Promise<any>} */
export const post = (path, body) => call(path, { method: "POST", body: body && JSON.stringify(body) });

/**
 * Wraps a task so that it never overlaps itself: calls that come while it runs cause one more run.
 * @param {() => Promise<void>} task
 */
export function oneAtATime(task) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}
