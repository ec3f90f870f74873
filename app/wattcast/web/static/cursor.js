// One step's values, for the step that a pointer, a finger or the arrow keys have picked on the chart.

import { byId, element } from "./dom.js";
import { amountFormat, clock, shortDate } from "./format.js";

const GAP_PIXELS = 14;
const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -12, PageDown: 12, Home: -Infinity, End: Infinity };

const chart = byId("chart");
const readout = byId("readout");
let drawn = null;
let picked = null;

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** `places` are the steps that are drawn, `x` gives a step's left edge, and `cursor` is the shape that marks it. */
export function followChart(newlyDrawn) {
  drawn = newlyDrawn;
  pick(null);
}

function valuesOf({ reading, expected, low, high }, { perHour, energyUnit, powerUnit }) {
  const value = expected ?? reading;
  if (value === null) return { Reading: "missing" };
  const power = amountFormat([(high ?? value) * perHour], powerUnit);
  return {
    [expected === undefined ? "Reading" : "Expected"]: power.amount(value * perHour),
    ...(expected !== undefined && { "Likely range": power.range(low * perHour, high * perHour) }),
    ...(energyUnit && { Energy: amountFormat([value], energyUnit).amount(value) }),
  };
}

function pick(place) {
  const { week, places, x, cursor } = drawn;
  picked = place === null ? null : clamp(place, places[0], places.at(-1));
  cursor.classList.toggle("shown", picked !== null);
  if (picked === null) return readout.replaceChildren();

  const step = week.steps[picked];
  const title = step.time ? `${shortDate(step.time)}, ${clock(step.time)}` : `Hour ${picked - week.first + 1}`;
  const values = Object.entries(valuesOf(step, week));
  const pairs = values.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);
  readout.replaceChildren(element("strong", {}, title), element("dl", {}, ...pairs));
  cursor.setAttribute("x", x(picked));
  const left = x(picked) > chart.clientWidth / 2 ? x(picked) - GAP_PIXELS - readout.offsetWidth : x(picked + 1) + GAP_PIXELS;
  readout.style.left = `${clamp(left, 0, chart.clientWidth - readout.offsetWidth)}px`;
}

chart.onpointerdown = chart.onpointermove = ({ clientX }) => {
  const { x } = drawn;
  pick(Math.floor((clientX - chart.getBoundingClientRect().left - x(0)) / (x(1) - x(0))));
};
// A lifted finger counts as leaving, but that is when its values are read.
chart.onpointerleave = ({ pointerType }) => pointerType === "touch" || pick(null);
chart.onblur = () => pick(null);
chart.onkeydown = (event) => {
  if (event.key === "Escape") pick(null);
  if (!(event.key in KEY_STEPS) || event.altKey || event.metaKey) return;
  event.preventDefault();
  // The first press to the right lands on the first step of the picked period.
  pick((picked ?? drawn.start - 1) + KEY_STEPS[event.key]);
};
