// The service's key: asked for when a request is refused, and kept for this tab only.

import { byId } from "./dom.js";
import { withStorage } from "./memory.js";

const STORED_AS = "wattcast-key";

let key = withStorage((storage) => storage.getItem(STORED_AS));
let asking = null;

export const hasKey = () => Boolean(key);

export function keyHeaders() {
  // A header holds bytes, and the service compares them with its key in UTF-8.
  return key ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` } : {};
}

/** Resolves when a key has been entered. Requests that are refused together share one form. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    const form = byId("key-form");
    const focused = document.activeElement;
    byId("key-refused").hidden = !key;
    form.hidden = false;
    byId("key").focus();
    byId("key").select();
    form.onsubmit = (event) => {
      event.preventDefault();
      key = byId("key").value.trim();
      withStorage((storage) => storage.setItem(STORED_AS, key));
      form.hidden = true;
      focused.focus();
      asking = null;
      resolve();
    };
  });
  return asking;
}
