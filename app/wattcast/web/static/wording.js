// The service's messages name options as the command line does. Here they get the controls' names.

import { controlOf } from "./options.js";

export const ADDING_COLUMNS = " with --column 'A + B'";
const NOT_ON_THE_PAGE = /; --observed-temperature[^.]*/;
const VALIDATOR_PREAMBLE = /^Input should be .*\. (?=Give )/;
const QUOTED = /(\B'(?:\\.|[^'\\])*'\B|"(?:\\.|[^"\\])*")/;
const VALUE = "(?:start|end|dmy|mdy|point|comma|counter|interval|kWh)\\b";
const MENTION = new RegExp(`([Gg]ive )?--([a-z-]+)(?: (${VALUE})(?: or (${VALUE}))?| (as) (?=one of))?`, "g");

export function choiceLabel(option, value) {
  return [...(controlOf(option).options ?? [])].find((each) => each.value === value)?.text ?? value;
}

function reworded(mention, give, flag, value, otherValue, asOneOf) {
  const option = flag.replace("-", "_");
  const label = controlOf(option)?.labels[0].textContent.toLowerCase();
  if (!label) return mention;
  const values = [value, otherValue].filter(Boolean).map((each) => `“${choiceLabel(option, each)}”`).join(" or ");
  if (!give) return values || `the ${label} setting`;
  const set = `${give === "Give " ? "Set" : "set"} the ${label}`;
  return values || asOneOf ? `${set} to ${values}` : set;
}

export function naturally(message) {
  return message
    .replace(NOT_ON_THE_PAGE, "")
    .replace(VALIDATOR_PREAMBLE, "")
    .replace(ADDING_COLUMNS, " up")
    .replace(/(Choose one) with --[a-z]+/, "$1")
    .replace("the right --date-order", "the right date order")
    .split(QUOTED) // odd parts are the file's own words, which stay as they are
    .map((part, at) => (at % 2 ? part : part.replace(MENTION, reworded)))
    .join("")
    .replace(/(^|\. )the (?=[a-z ]+ setting)/g, "$1The ");
}
