// Small helpers for the document. Strings always become text, never markup.

const LONGEST_PRESS_MS = 2000;

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (label, onclick, className = "") =>
  element("button", { type: "button", className, onclick }, label);

export const listItems = (texts) => texts.map((text) => element("li", {}, text));

/** Show `text` in the element with this id, or hide the element where there is none. */
export function showText(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

/** Say something to a screen reader. */
export function announce(text) {
  byId("announcement").textContent = text;
}

let press = null;
addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("a, button, label, summary")) return;
  press = new Promise((resolve) => {
    for (const end of ["click", "pointercancel"]) {
      addEventListener(end, () => setTimeout(resolve), { once: true, capture: true });
    }
    setTimeout(resolve, LONGEST_PRESS_MS);
  });
});

/** Wait for this before changing the layout: a click is lost if its button moves while it is pressed. */
export const clickFinished = () => press;
