// The recent days beside what was expected of them, and whatever stood out.

import { getCheck } from "./api.js";
import { button, byId, element } from "./dom.js";
import { amountFormat, clock, counted, dayOf, lastDayBefore, shortDate, weekday } from "./format.js";
import { panel } from "./latest.js";

const MEANINGS = {
  left_on: "Something may have been left on.",
  not_shut_down: "Use did not drop when it usually does.",
  high_use: "Use was unusually high.",
  base_load: "Even the quietest hours were higher, as if something stayed on.",
  dead_meter: "The meter showed next to nothing.",
  stuck_meter: "The meter kept showing the same number.",
  no_readings: "There are no readings.",
};

const paragraph = (...content) => element("p", { className: "quiet" }, ...content);

function when({ start, end, lasting, ongoing }) {
  if (lasting) return ongoing ? `Since ${shortDate(start)}` : `${shortDate(start)} to ${shortDate(lastDayBefore(end))}`;
  const until = dayOf(end) === dayOf(start) ? clock(end) : `${shortDate(end)}, ${clock(end)}`;
  return `${shortDate(start)}, ${clock(start)} to ${until}`;
}

function finding(found, unit) {
  const { kind, excess, sentence } = found;
  if (!(kind in MEANINGS)) return element("li", {}, sentence);
  const size = Math.abs(excess);
  const amount = size ? `${amountFormat([size], unit, 2).amount(size)} ${excess > 0 ? "more" : "less"} than usual. ` : "";
  return element("li", {}, element("strong", {}, `${when(found)}: `), amount, MEANINGS[kind]);
}

function bars({ days, unit }) {
  const sizes = days.map(({ actual }) => Math.abs(actual));
  const { amount, number } = amountFormat(sizes, unit, 2);
  const bar = ({ date, actual, usual, unusual }, at) => {
    const known = actual !== null && usual !== null;
    const title = `${shortDate(date)}: ${known ? `${amount(actual)}, where ${amount(usual)} is usual` : "not checked"}`;
    const filled = element("span", { className: unusual ? "bar unusual" : "bar" }, known ? number(actual) : "");
    filled.style.setProperty("--share", sizes[at] / (Math.max(...sizes) || 1));
    return element("div", { role: "img", title }, filled, element("span", {}, weekday(date)));
  };
  return element("div", { className: "bars" }, ...days.map(bar));
}

function report(check) {
  const { days, findings, since, until, unit } = check;
  const span = `${counted(days.length, "day")} from ${shortDate(since)} to ${shortDate(until)}`;
  return [
    findings.length
      ? element("ul", {}, ...findings.map((found) => finding(found, unit)))
      : element("p", {}, "No, nothing stood out."),
    bars(check),
    paragraph(`Your use${unit ? " in kWh" : ""} on the ${span}. Each was compared with its own forecast.`),
  ];
}

const fill = panel(byId("findings"), {
  waiting: "Looking at your recent days…",
  ask: async (job, signal) => report(await getCheck(job, signal)),
  failed: ({ isRefusal }, retry) => [
    isRefusal
      ? paragraph("It takes a few more weeks of readings to know what is usual for you.")
      : paragraph("The answer did not arrive. ", button("Try again", retry, "link")),
  ],
});

export function showUnusual(job) {
  byId("unusual").hidden = !job;
  fill(job);
}
