// The two options that take more than typing: the list of days away, and the browser's location.

import { button, byId, element } from "./dom.js";
import { date } from "./format.js";
import { controlOf, setOption } from "./options.js";
import { clearMark, mark } from "./question.js";

const LOCATING_MS = 20_000;

const spans = () => controlOf("closed").value.split(" ").filter(Boolean);

export function isAway(day) {
  return spans().some((span) => span.split("/")[0] <= day && day <= span.split("/")[1]);
}

function setSpans(wanted) {
  setOption("closed", [...new Set(wanted)].sort().join(" "));
  showAway();
}

export function showAway() {
  const item = (span) => {
    const text = [...new Set(span.split("/"))].map(date).join(" to ");
    const remove = () => {
      setSpans(spans().filter((other) => other !== span));
      byId("away-from").focus();
    };
    return element("li", {}, text, Object.assign(button("×", remove), { ariaLabel: `Remove ${text}` }));
  };
  byId("away").replaceChildren(...spans().map(item));
}

function addAway() {
  const ends = [byId("away-from"), byId("away-until")];
  const days = ends.map(({ value }) => value).filter(Boolean).sort();
  const unfinished = ends.find(({ validity }) => !validity.valid) ?? (days.length ? null : ends[0]);
  if (unfinished) return mark(unfinished, "Choose a whole date first.");
  ends.forEach(clearMark);
  for (const end of ends) end.value = "";
  setSpans([...spans(), `${days[0]}/${days.at(-1)}`]);
}

function locate() {
  byId("locate").ariaBusy = "true";
  const found = ({ coords }) => {
    byId("locate").ariaBusy = "false";
    setOption("location", `${coords.latitude.toFixed(2)}, ${coords.longitude.toFixed(2)}`);
  };
  const failed = () => {
    byId("locate").ariaBusy = "false";
    mark(controlOf("location"), "The browser gave no location. Type the two numbers; any online map shows them.");
  };
  navigator.geolocation.getCurrentPosition(found, failed, { timeout: LOCATING_MS });
}

byId("add-away").onclick = addAway;
byId("locate").onclick = locate;
byId("locate").hidden = !isSecureContext; // browsers tell a page on plain HTTP nothing
