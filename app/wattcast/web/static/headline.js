// The figures: a card for each day, and the headline for the one that is picked.

import { byId, element, showText } from "./dom.js";
import { amountFormat, chance, clock, counted, date, dayAndMonth, daysAgo, shortDate, stepName } from "./format.js";
import { isAway } from "./home.js";
import { WHOLE } from "./week.js";

const LIKELY = 0.5;

function formatsOf({ days, energyUnit, powerUnit }) {
  return {
    energy: amountFormat(days.map(({ total }) => total), energyUnit),
    power: amountFormat(days.map((day) => day.peak_kw), powerUnit, 2),
  };
}

const ends = (quantiles) => [quantiles["0.1"], quantiles["0.9"]];
const line = (className, ...content) => element("span", { className }, ...content, " ");
const bigAmount = (format, value) => line("total", format.number(value), " ", element("small", {}, format.name));
const spanOf = ({ hours }) => (hours % 24 ? counted(hours, "hour") : counted(hours / 24, "day"));

function dayLines(day, { energy, power }) {
  const over = day.chance_over_limit;
  return [
    line("name", day.label),
    line("date", day.part || (day.date ? dayAndMonth(day.date) : "")),
    bigAmount(energy, day.total),
    line("range", ends(day.total_quantiles).map(energy.number).join(" to ")),
    line("peak", `Peak ${power.amount(day.peak_kw)}`),
    ...(over === undefined ? [] : [line(over >= LIKELY ? "chance likely" : "chance", `Risk ${chance(over)}`)]),
    ...(day.date && isAway(day.date) ? [line("away", "Away")] : []),
  ];
}

function whyNotTomorrow({ daysBehind, endsInFuture, steps, first }) {
  if (!daysBehind && !endsInFuture) return "";
  const end = date(steps[first - 1].time);
  if (endsInFuture) return `These readings end in the future, on ${end}. Check their dates, and “Date order”.`;
  const cure = "The forecast is for the days after that. To see tomorrow, give newer readings.";
  return `These readings ended ${daysAgo(daysBehind)}, on ${end}. ${cure}`;
}

export function showDays(week, picked) {
  const { whole, energyUnit } = week;
  const hadFocus = byId("days").contains(document.activeElement);
  const card = ({ id }, lines) =>
    element("label", {}, element("input", { type: "radio", name: "day", value: id, checked: id === picked.id }), ...lines);
  const total = bigAmount(amountFormat([whole.total], energyUnit), whole.total);
  byId("days").replaceChildren(
    ...week.days.map((day) => card(day, dayLines(day, formatsOf(week)))),
    card(whole, [line("name", whole.hours === 7 * 24 ? "Week" : "All"), line("date", spanOf(whole)), total]),
  );
  if (hadFocus) byId("days").querySelector(":checked").focus();
  showText("outdated", whyNotTomorrow(week));
  byId("no-unit").hidden = Boolean(energyUnit);
}

function figure(name, value, detail) {
  return element("div", {}, element("dt", {}, name), element("dd", {}, value), element("dd", {}, detail));
}

function risk(day, limit, detail) {
  return limit ? [figure(`Chance of passing ${limit}`, chance(day.chance_over_limit), detail)] : [];
}

const useName = ({ total }) => (total < 0 ? "Expected use, less what you export" : "Expected use");
const highestBy = (days, name) => days.reduce((one, other) => (other[name] > one[name] ? other : one));

function dayFigures(day, { energy, power }, limit) {
  const time = day.peak_time ? `, probably near ${clock(day.peak_time)}` : "";
  return [
    figure(useName(day), energy.amount(day.total), `Likely ${energy.range(...ends(day.total_quantiles))}`),
    figure("Peak", power.amount(day.peak_kw), `In the busiest ${stepName(day.peak_minutes)}${time}`),
    ...risk(day, limit, "At any time of that day"),
  ];
}

function wholeFigures({ whole, days, energyUnit }, { energy, power }, limit) {
  const on = (day) => (day.date ? shortDate(day.date) : day.label.toLowerCase());
  const [busiest, riskiest] = [highestBy(days, "peak_kw"), highestBy(days, "chance_over_limit")];
  const total = amountFormat([whole.total], energyUnit).amount(whole.total);
  return [
    figure(useName(whole), total, `About ${energy.amount((24 * whole.total) / whole.hours)} a day`),
    figure("Peak", power.amount(busiest.peak_kw), `On the busiest day, ${on(busiest)}`),
    ...risk(riskiest, limit, `On the riskiest day, ${on(riskiest)}`),
  ];
}

export function showHeadline(week, period) {
  const limit = week.limit === null ? "" : `${week.limit} ${week.powerUnit ?? ""}`.trim();
  const { time } = week.steps[week.first];
  const isWhole = period.id === WHOLE;
  byId("period").textContent = isWhole
    ? `${spanOf(period)} ${time ? `from ${date(time)}, ${clock(time)}` : "after the last reading"}`
    : [period.title, period.part].filter(Boolean).join(", ");
  const figures = isWhole ? wholeFigures(week, formatsOf(week), limit) : dayFigures(period, formatsOf(week), limit);
  byId("headline").replaceChildren(...figures);
}

export function headlineInWords() {
  const parts = [byId("period"), ...byId("headline").querySelectorAll("dt, dd")];
  return parts.map(({ textContent }) => textContent).join(". ");
}
