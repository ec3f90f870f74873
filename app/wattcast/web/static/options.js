// The form of options. Each control is named after its query parameter, and is empty until it is set.

import { byId } from "./dom.js";
import { counted, date, lastDayBefore } from "./format.js";
import { countryCode, countryName, suggestPlaces } from "./places.js";

const form = byId("options");
const controls = [...form.elements].filter(({ name }) => name);
const LISTS_OF_THE_FILE = ["column", "meter"];
const SHOWN_WHEN_NEEDED = [...LISTS_OF_THE_FILE, "last_day"];
const AUTOMATIC = "Automatic";
const TYPING_PAUSE_MS = 700;
const WEEK_HOURS = 168;

const DEGREES = /^(-?\d+(?:[.,]\d+)?)(?:\s*[,;]\s*|\s+)(-?\d+(?:[.,]\d+)?)$/;
const withPoint = (text) => text.replace(",", ".");
// From what people type to what the service takes. Anything else is left for the service to judge.
const AS_QUERY = {
  country: countryCode,
  closed: (text) => text.split(" "),
  limit_kw: (text) => withPoint(text).replace(/\s*kw$/i, ""),
  location: (text) => DEGREES.exec(text)?.slice(1).map((it) => Number(withPoint(it)).toFixed(2)).join() ?? text,
};

let horizons = {};

export const controlOf = (option) => controls.find(({ name }) => name === option);

export const labelOf = (option) => controlOf(option).ariaLabel ?? controlOf(option).labels[0].textContent;

export function choiceLabel(option, value) {
  return [...(controlOf(option).options ?? [])].find((each) => each.value === value)?.text ?? value;
}

/** What the service's notes are to call each option, and each value that the page has a name for. */
export function controlNames() {
  const names = {};
  for (const { name, options = [] } of controls) {
    names[name] = labelOf(name);
    for (const { value, text } of options) {
      if (value && !LISTS_OF_THE_FILE.includes(name)) names[`${name}=${value}`] = text;
    }
  }
  return names;
}

export function watchOptions(onChange) {
  let typing = null;
  suggestPlaces();
  form.onsubmit = (event) => event.preventDefault();
  // Some of the form's controls stand outside it.
  document.addEventListener("change", ({ target }) => {
    if (!controls.includes(target)) return;
    clearTimeout(typing);
    if (target.name === "meter") emptyList("column"); // another meter has other columns
    byId("no-temperature").hidden = !chosenTemperature();
    onChange();
  });
  controlOf("limit_kw").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(onChange, TYPING_PAUSE_MS);
  };
  byId("no-temperature").onclick = () => setOption("temperature", "");
  for (const answer of byId("no-unit").querySelectorAll("button")) answer.onclick = () => setOption("unit", answer.value);
}

/** Set a control as the user would. */
export function setOption(option, value) {
  controlOf(option).value = value;
  controlOf(option).dispatchEvent(new Event("change", { bubbles: true }));
}

export const chosenTemperature = () => controlOf("temperature").files[0];

/** The text of each control that is set. */
export function chosenSettings() {
  const texts = controls.map(({ name, value, options }) => [name, options ? value : value.trim()]);
  return Object.fromEntries(texts.filter(([, text]) => text));
}

export function chosenQuery() {
  const { temperature, observed_temperature, ...settings } = chosenSettings();
  const values = Object.entries(settings).map(([name, text]) => [name, AS_QUERY[name]?.(text) ?? text]);
  return { hours: Math.min(horizons[settings.model], WEEK_HOURS), ...Object.fromEntries(values) };
}

export function resetOptions({ settings, temperature }) {
  LISTS_OF_THE_FILE.forEach(emptyList);
  form.reset();
  byId("corrections").open = false;
  for (const option of SHOWN_WHEN_NEEDED) controlOf(option).parentElement.hidden = true;
  for (const [option, text] of Object.entries(settings ?? {})) {
    if (option === "temperature") continue;
    offer(option, [text]);
    controlOf(option).value = option === "country" ? countryName(text) : text;
  }
  const files = new DataTransfer();
  if (temperature) files.items.add(temperature);
  controlOf("temperature").files = files.files;
  byId("no-temperature").hidden = !temperature;
  showReading(null);
}

function emptyList(option) {
  controlOf(option).replaceChildren(new Option(AUTOMATIC, ""));
}

export function showModels({ models, default: usual }) {
  horizons = Object.fromEntries(models.map(({ name, horizon_hours: hours }) => [name, hours]));
  const chosen = controlOf("model").value in horizons ? controlOf("model").value : usual;
  controlOf("model").replaceChildren(...models.map(({ name }) => new Option(name, name, name === usual)));
  controlOf("model").value = chosen;
}

/** Show a control, and add to its list the values that it does not have yet. */
export function offer(option, values = []) {
  const control = controlOf(option);
  for (const value of control.options ? values : []) {
    if (![...control.options].some((each) => each.value === value)) control.add(new Option(value, value));
  }
  control.parentElement.hidden = false;
}

function showAutomatic(option, found) {
  const control = controlOf(option);
  const label = found && !control.value ? found : AUTOMATIC;
  if (control.options) control.options[0].text = label;
  else control.placeholder = label;
}

function extent({ start, end, hours, step_seconds: seconds }) {
  const every = seconds === 3600 ? "hour" : seconds >= 60 && counted(Math.round(seconds / 60), "minute");
  const span = start ? `${date(start)} to ${date(lastDayBefore(end))}` : `${counted(hours, "hour")} with no dates`;
  return `${span}${every ? `, one every ${every}` : ""}.`;
}

/** Show how the file was read, or with null that this is not known. */
export function showReading(read, inBrowserZone) {
  const fromFile = (value) => value && `${value} (from the file)`;
  byId("understood").textContent = read ? extent(read) : "";
  byId("dated").disabled = Boolean(read && !read.start);
  byId("needs-dates").hidden = !byId("dated").disabled;
  if (read?.other_columns.length) offer("column", [read.column, ...read.other_columns]);
  if (read?.other_meters.length) offer("meter", [read.meter, ...read.other_meters].filter(Boolean));
  showAutomatic("column", read && `${read.column} (automatic)`);
  showAutomatic("meter", fromFile(read?.meter));
  showAutomatic("unit", read && (fromFile(read.unit) ?? "Not stated"));
  showAutomatic("stamps", ["start", "end"].includes(read?.stamps) && `The ${read.stamps} (automatic)`);
  showAutomatic("values", read && `${choiceLabel("values", read.counter ? "counter" : "interval")} (automatic)`);
  showAutomatic("timezone", inBrowserZone ? `${read.timezone} (browser)` : fromFile(read?.timezone));
}
