// Ties a refusal to a control: marks it, and offers its answers. The focus stays where the user has it.

import { button, byId, element } from "./dom.js";
import { dayAfter } from "./format.js";
import { choiceLabel, chosenSettings, chosenTemperature, controlOf, labelOf, offer, setOption } from "./options.js";

const MAX_BUTTONS = 8; // beyond this, the control's own list is easier

export function clearMark(control) {
  const id = control.getAttribute("aria-errormessage");
  if (!id) return;
  byId(id).remove();
  control.removeAttribute("aria-invalid");
  control.removeAttribute("aria-errormessage");
}

export const clearMarks = () => document.querySelectorAll("[aria-invalid]").forEach(clearMark);

export function mark(control, text) {
  const id = `${control.name || control.id}-fault`;
  clearMark(control);
  control.closest(".field").hidden = false;
  control.closest(".field").append(element("p", { id, className: "alert", role: "alert" }, text));
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-errormessage", id);
  control.closest("details")?.setAttribute("open", "");
}

/** Find the control at fault: the one that the refusal names, or else one set since the readings last worked. */
export function blame({ option, choices, isRefusal }, workingSettings) {
  const settings = chosenSettings();
  if (!isRefusal || (controlOf(option) && !settings[option] && choices.length)) return null;
  const changed = Object.keys(settings).find((name) => workingSettings && settings[name] !== workingSettings[name]);
  const blamed = settings[option] ? option : changed;
  if (!blamed) return null;
  const isFile = blamed === "temperature"; // whose control can only be emptied
  const [text, before] = isFile ? [chosenTemperature().name, ""] : [settings[blamed], workingSettings?.[blamed] ?? ""];
  return { option: blamed, label: labelOf(blamed), text, before };
}

/** A button that sets a control, and then goes away with its question. */
export function answerButton(label, option, value) {
  return button(label, () => {
    byId("source-name").focus({ preventScroll: true });
    setOption(option, value);
  });
}

export function answerButtons({ option, choices }) {
  const today = new Date().toLocaleDateString("sv"); // which writes dates as ISO 8601 does
  const others = {
    column: choices.length > 1 && { "Add them up": choices.join(" + ") },
    last_day: { Today: today, Yesterday: dayAfter(today, -1) },
  };
  const extras = Object.entries(others[option] || {});
  offer(option, [...choices, ...extras.map(([, value]) => value)]);
  const answers = [...choices.map((value) => [choiceLabel(option, value), value]), ...extras];
  const buttons = answers.length > MAX_BUTTONS ? [] : answers.map(([label, value]) => answerButton(label, option, value));
  if (buttons.length && option !== "last_day") return buttons;
  return [...buttons, button(buttons.length ? "Another day" : "Choose", () => controlOf(option).focus())];
}
