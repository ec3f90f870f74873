// The zones and countries that the browser knows, as suggestions.

import { byId } from "./dom.js";

const LETTERS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
// Browsers name these too, but ISO 3166 gives them to no country.
const NOT_COUNTRIES = "AC CP CQ DG EA EU EZ IC QO TA UN XA XB ZZ".split(" ");

const regionNames = new Intl.DisplayNames("en", { type: "region", fallback: "none" });
const isCurrent = (code) => new Intl.Locale(`und-${code}`).region === code;

// Browsers can name a region's code, but cannot list the codes.
const countries = LETTERS.flatMap((first) => LETTERS.map((second) => first + second))
  .filter((code) => regionNames.of(code) && isCurrent(code) && !NOT_COUNTRIES.includes(code))
  .map((code) => ({ code, name: regionNames.of(code) }))
  .sort((one, other) => one.name.localeCompare(other.name));

export function suggestPlaces() {
  byId("zones").append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
  byId("countries").append(...countries.map(({ code, name }) => new Option(name)));
}

export const countryName = (code) => countries.find((each) => each.code === code)?.name ?? code;

/** "Norway" gives "NO". Anything else is left for the service to judge. */
export function countryCode(text) {
  return countries.find(({ name }) => name.toLowerCase() === text.toLowerCase())?.code ?? text;
}
