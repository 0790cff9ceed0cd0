// Short messages at the foot of the page.

import { byId, fill, html } from "./dom.js";

let timer = 0;

const dismiss = () => fill(byId("toast"));

/** Shows a message for a moment. @param {string} text */
export function toast(text) {
  clearTimeout(timer);
  fill(byId("toast"), text);
  timer = setTimeout(dismiss, 5000);
}

/** Shows a message until it is closed. @param {string} text */
export function warn(text) {
  clearTimeout(timer);
  fill(byId("toast"), html("span", {}, text), html("button", { click: dismiss }, "Close"));
}
