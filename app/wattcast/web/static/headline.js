// The forecast's total and its peak hour, in words.

import { byId, element } from "./dom.js";
import { amount, counted, dateAndTime, weekdayAndTime } from "./format.js";

function figure(name, value, detail) {
  return element("div", {}, element("dt", {}, name), element("dd", {}, value), element("dd", {}, detail));
}

export function showHeadline({ total, peak, baseline, times, unit }) {
  const from = times ? `from ${dateAndTime(times[0])}` : "after the last reading";
  const baselineTotal = baseline.reduce((sum, value) => sum + value, 0);
  byId("headline").replaceChildren(
    figure("Expected total", amount(total, unit), `in ${counted(baseline.length, "hour")} ${from}`),
    figure(
      "Peak hour",
      peak.time ? weekdayAndTime(peak.time) : `Hour ${peak.hour}`,
      `with ${amount(peak.mean, unit)} expected`,
    ),
    figure("Baseline total", amount(baselineTotal, unit), "if the last day repeats"),
  );
}
