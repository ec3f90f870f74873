// Lays an answer out as the page shows it: its steps in a row, and the periods that can be picked.

import { clock, dayAfter, dayOf, longDate, MS_PER_DAY, offsetMs, weekday } from "./format.js";

export const WHOLE = "whole";

/** Today's date on the site's clock. */
function siteToday(times) {
  const nearest = times.find((time) => Date.parse(time) >= Date.now()) ?? times.at(-1);
  return dayOf(new Date(Date.now() + offsetMs(nearest)).toISOString());
}

function stepsOf({ recent, mean, quantiles, times }) {
  return [
    ...recent.readings.map((reading, at) => ({ time: recent.times?.[at], reading })),
    ...mean.map((expected, at) => ({ time: times?.[at], expected, low: quantiles["0.1"][at], high: quantiles["0.9"][at] })),
  ];
}

function namesOf(day, at, today) {
  if (!day.date) return { label: `Day ${at + 1}`, title: `Day ${at + 1} after the last reading` };
  const near = { [today]: "Today", [dayAfter(today)]: "Tomorrow" }[day.date];
  const year = day.date.slice(0, 4) === today.slice(0, 4) ? "" : ` ${day.date.slice(0, 4)}`;
  return { label: near ?? weekday(day.date), title: `${near ? `${near}, ` : ""}${longDate(day.date)}${year}` };
}

/** Which part of a day is forecast, if not all of it. */
function partOf({ date }, steps, from, to) {
  if (!date) return "";
  if (steps[from - 1]?.time.startsWith(date)) return `from ${clock(steps[from].time)}`;
  const end = Date.parse(steps[to - 1].time) + Date.parse(steps[1].time) - Date.parse(steps[0].time);
  const ending = new Date(end + offsetMs(steps[to - 1].time)).toISOString();
  return ending.startsWith(date) ? `until ${clock(ending)}` : "";
}

/** Each of `days`, and `whole`, covers the `steps` from its `from` up to its `to`. */
export function weekOf(answer, { query }) {
  const steps = stepsOf(answer);
  const first = answer.recent.readings.length;
  const perHour = 60 / query.step_minutes;
  const today = answer.times && siteToday(answer.times);
  let to = first;
  const days = answer.days.map((day, at) => {
    const from = to;
    to = day.date ? steps.findLastIndex(({ time }) => time.startsWith(day.date)) + 1 : from + day.hours * perHour;
    return { ...day, ...namesOf(day, at, today), id: day.date ?? `day ${at}`, from, to, part: partOf(day, steps, from, to) };
  });
  const tomorrow = today && days.find(({ date, part }) => date === dayAfter(today) && !part);
  return {
    steps,
    first,
    perHour,
    days,
    whole: { id: WHOLE, from: first, to: steps.length, hours: query.hours, total: answer.total },
    usual: tomorrow ?? days.find(({ part }) => !part) ?? days[0],
    // How long ago the readings ended, if that puts tomorrow out of reach.
    daysBehind: today && !tomorrow && days[0].date < today ? (Date.parse(today) - Date.parse(days[0].date)) / MS_PER_DAY : 0,
    endsInFuture: Boolean(today) && days[0].date > dayAfter(today),
    energyUnit: answer.unit,
    powerUnit: answer.unit && "kW",
    limit: query.limit_kw === undefined ? null : Number(query.limit_kw),
  };
}
