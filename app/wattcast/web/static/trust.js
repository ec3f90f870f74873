// How the forecast would have done on the file's own past: one sentence, and a table among the details.

import { getBacktest, withQuery } from "./api.js";
import { button, byId, element, listItems } from "./dom.js";
import { counted, date, numberFormat, percent } from "./format.js";
import { panel } from "./latest.js";
import { controlOf } from "./options.js";

const LEAST_HOURS = 14 * 24; // of readings; fewer say more about luck than about the forecast
const TOO_LITTLE = "With a few more weeks of readings, this page can tell you how far to trust the forecast.";

const fillSentence = panel(byId("trust"), {
  waiting: "Testing how far to trust this on your own past…",
  async ask(job, signal) {
    const { trust, read } = await getBacktest(job, signal);
    return [read.hours >= LEAST_HOURS && trust ? trust : TOO_LITTLE];
  },
  failed({ isRefusal, option }, retry) {
    if (!isRefusal) return ["The test on your own past did not arrive. ", button("Try again", retry, "link")];
    return [option === "readings" ? TOO_LITTLE : "This forecast cannot be tested on your past. The details say why."];
  },
});

const fillTable = panel(byId("scores"), {
  waiting: "Replaying the past…",
  ask: async (job, signal) => report(await getBacktest(job, signal)),
  failed: ({ isRefusal, message }, retry) => [
    element("p", {}, "No test was made. ", isRefusal ? message : button("Try again", retry, "link")),
  ],
});

let tested = null;

/** Every model is tested only for the few who open the details. */
function compareModels() {
  const observed = controlOf("observed_temperature").value || undefined;
  fillTable(tested && byId("details").open ? withQuery(tested, { model: undefined, observed_temperature: observed }) : null);
}

byId("details").ontoggle = compareModels;

export function showTrust(job) {
  tested = job;
  byId("details").hidden &&= !job;
  compareModels();
  return fillSentence(job);
}

function report(backtest) {
  const { forecasts, hours, first, last } = backtest;
  const span = first ? `, begun from ${date(first)} to ${date(last)}` : "";
  const extent = `${counted(forecasts, "forecast")} of ${counted(hours, "hour")}${span}.`;
  const shown = [...byId("notes").children].map(({ textContent }) => textContent);
  const notes = [extent, ...backtest.notes.filter((note) => !shown.includes(note))];
  return [
    element("p", {}, backtest.summary),
    table(backtest),
    element("ul", { className: "notes" }, ...listItems(notes)),
  ];
}

const share = (value) => (typeof value === "number" ? percent(value) : "–");

function table({ scores, winner, unit }) {
  const number = numberFormat(Math.max(...scores.map(({ mae }) => mae)));
  const error = `An hour’s MAE${unit ? `, ${unit}` : ""}`;
  const headings = ["Forecast by", error, "Error of a day’s total", "Hours in the likely range"];
  const row = ({ name, kind, mae, day_total: day, coverage_80: coverage }) =>
    element(
      "tr",
      { className: name === winner ? "winner" : "" },
      element("th", { scope: "row" }, `${name} `, element("small", {}, name === winner ? `${kind}, best` : kind)),
      ...[number(mae), share(day?.relative_mae), share(coverage)].map((text) => element("td", {}, text)),
    );
  return element(
    "table",
    {},
    element("caption", {}, "MAE is the mean absolute error of the median. A baseline is a rule that needs no model."),
    element("thead", {}, element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)))),
    element("tbody", {}, ...[...scores].sort((one, other) => one.mae - other.mae).map(row)),
  );
}
