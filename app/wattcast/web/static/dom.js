// Small helpers for the document. Strings always become text, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const listItems = (texts) => texts.map((text) => element("li", {}, text));

/** Show `text` in the element with this id, or hide the element where there is none. */
export function showText(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

/** Say something to a screen reader. */
export function announce(text) {
  byId("announcement").textContent = text;
}
