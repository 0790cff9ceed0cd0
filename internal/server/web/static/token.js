// Asks for the token, and keeps it for the tab. It travels in a header and never in a cookie, so no other site can borrow it.

import { byId, fill } from "./dom.js";

const storageKey = "partita-token";
const dialog = /** @type {HTMLDialogElement} */ (byId("sign-in"));
const input = /** @type {HTMLInputElement} */ (byId("token"));

export const currentToken = () => sessionStorage.getItem(storageKey) ?? "";

export const isSigningIn = () => dialog.open;

/** A header holds bytes, and fetch throws on other characters. @param {string} token @returns {Record<string, string>} */
export function headerOf(token) {
  const bytes = String.fromCharCode(...new TextEncoder().encode(token));
  return token ? { Authorization: `Bearer ${bytes}` } : {};
}

/** @param {string} token */
function whyRefused(token) {
  if (token === "") return "";
  if (/["'`‘’“”„«»]/.test(token)) return "That token was refused. It has quotation marks in it: paste it without them.";
  if (/[^!-~]/.test(token)) return "That token was refused. It has a space or an unusual character in it: copy it again.";
  return "That token was refused. It must be the server's PARTITA_TOKEN or PARTITA_READ_TOKEN.";
}

/** Asks for another token, unless the one that was refused has been replaced already. @param {string} refused */
export function askForToken(refused) {
  if (dialog.open || refused !== currentToken()) return;
  sessionStorage.removeItem(storageKey);
  fill(byId("refusal"), whyRefused(refused));
  input.value = "";
  dialog.showModal();
}

/** @param {() => unknown} retry */
export function startSignIn(retry) {
  dialog.oncancel = (event) => event.preventDefault(); // there is nothing to see behind it
  dialog.onsubmit = () => {
    sessionStorage.setItem(storageKey, input.value.trim());
    input.value = "";
  };
  dialog.onclose = retry;
  byId("sign-out").onclick = () => {
    sessionStorage.removeItem(storageKey);
    location.reload();
  };
}
