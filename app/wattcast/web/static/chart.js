// Draws the picked period as mean power, so that steps of any length, the peak and the limit share one scale.
// Steps are placed by count, so the hour that comes twice in autumn takes two places.

import { followChart } from "./cursor.js";
import { byId } from "./dom.js";
import { amountFormat, clock, dayAndMonth, dayOf, weekday } from "./format.js";
import { WHOLE } from "./week.js";

const MARGIN = { top: 22, right: 4, bottom: 38, left: 38 };
const TICK_SPACINGS_HOURS = [3, 6, 12, 24, 48];
const PIXELS_PER_TICK = 44;
const HEADROOM = 3; // nothing stretches the scale beyond this many times the forecast's

const drawing = byId("drawing");
let shown = null;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(drawing.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Round values from below the lowest to above the highest, zero among them. */
function levelsFor(lowest, highest) {
  const span = highest - lowest || 1;
  const decade = 10 ** Math.floor(Math.log10(span / 5));
  const gap = decade * [1, 2, 5, 10].find((it) => span / (it * decade) <= 5.01);
  const [first, last] = [Math.floor(lowest / gap), Math.max(Math.ceil(highest / gap), 1)];
  return Array.from({ length: last - first + 1 }, (_, at) => (first + at) * gap);
}

function powerLevels({ perHour, limit }, steps, peaks) {
  const powers = (...names) => steps.flatMap((step) => names.map((name) => (step[name] ?? 0) * perHour));
  const forecast = [0, ...powers("low", "expected", "high"), ...peaks.map((day) => day.peak_kw)];
  const reach = HEADROOM * Math.max(...forecast.map(Math.abs)) || Infinity;
  const readings = powers("reading").map((power) => Math.max(-reach, Math.min(power, reach)));
  const all = [...forecast, ...readings, limit <= reach ? limit : 0];
  return levelsFor(Math.min(...all), Math.max(...all));
}

function powerAxis(levels, unit, y, width) {
  const { name, number } = amountFormat(levels, unit, 2);
  return [
    shape("text", { x: 0, y: 10 }, name || "Use per hour"),
    ...levels.flatMap((level) => [
      shape("path", { class: "grid", d: `M${MARGIN.left},${y(level)}H${width - MARGIN.right}` }),
      shape("text", { x: MARGIN.left - 6, y: y(level) + 4, "text-anchor": "end" }, number(level)),
    ]),
  ];
}

/** The lines of text under a step, if it has a tick. */
function tickOf({ steps, first, perHour }, at, spacing) {
  const { time } = steps[at];
  if (!time) return (at - first) % (spacing * perHour) ? null : [`${(at - first) / perHour} h`];
  const beginsDay = at ? dayOf(time) > dayOf(steps[at - 1].time) : clock(time) === "00:00";
  if (beginsDay) return (Date.parse(dayOf(time)) / 3_600_000) % spacing ? null : [weekday(time), dayAndMonth(time)];
  const [hour, minute] = clock(time).split(":").map(Number);
  return hour % spacing || minute >= 60 / perHour ? null : [clock(time)];
}

function timeAxis(week, places, x, height) {
  const hourPixels = x(week.perHour) - x(0);
  const spacing = TICK_SPACINGS_HOURS.find((hours) => hours * hourPixels >= PIXELS_PER_TICK) ?? TICK_SPACINGS_HOURS.at(-1);
  const bottom = height - MARGIN.bottom;
  return places.flatMap((at) => {
    const lines = (x(at) < x(places.at(-1)) - 12 && tickOf(week, at, spacing)) || [];
    return [
      ...(lines.length > 1 ? [shape("path", { class: "grid", d: `M${x(at)},${MARGIN.top}V${bottom}` })] : []),
      ...lines.map((text, row) => shape("text", { x: x(at), y: bottom + 18 + 15 * row, "text-anchor": "middle" }, text)),
    ];
  });
}

function limitLine({ limit }, levels, y, width) {
  if (limit === null || limit > levels.at(-1)) return [];
  return [
    shape("path", { class: "limit", d: `M${MARGIN.left},${y(limit)}H${width - MARGIN.right}` }),
    shape("text", { class: "limit", x: MARGIN.left + 6, y: y(limit) - 6 }, "Your limit"),
  ];
}

function draw() {
  const { width, height } = drawing.getBoundingClientRect();
  if (!shown || !width) return;
  const { week, period } = shown;
  const { steps, perHour } = week;
  const isWhole = period.id === WHOLE;
  const from = isWhole ? 0 : Math.max(period.to - 48 * perHour, 0); // a day comes with the one before it
  const places = Array.from({ length: period.to - from }, (_, at) => from + at);
  const peaks = (isWhole ? week.days : [period]).filter((day) => day.peak_time);
  const levels = powerLevels(week, steps.slice(from, period.to), peaks);
  const [lowest, highest, bottom] = [levels[0], levels.at(-1), height - MARGIN.bottom];

  const x = (at) => MARGIN.left + ((width - MARGIN.left - MARGIN.right) * (at - from)) / places.length;
  const share = (power) => Math.max(0, Math.min((power - lowest) / (highest - lowest), 1));
  const y = (power) => bottom - (bottom - MARGIN.top) * share(power);
  const has = (name, at) => at >= from && typeof steps[at][name] === "number";
  const point = (name) => (at) => `${x(at + 0.5).toFixed(1)},${y(steps[at][name] * perHour).toFixed(1)}`;
  // A gap breaks the line, and "h0" makes a dot of a reading between two gaps.
  const line = (name) =>
    places.filter((at) => has(name, at)).map((at) => (has(name, at - 1) ? `L${point(name)(at)}` : `M${point(name)(at)}h0`));
  const ahead = places.filter((at) => has("expected", at));
  const peakPlace = (day) => steps.findLastIndex(({ time }) => Date.parse(time) <= Date.parse(day.peak_time));
  const column = (kind, left, right) =>
    shape("rect", { class: kind, x: x(left), width: x(right) - x(left), y: MARGIN.top, height: bottom - MARGIN.top });

  const outline = [...ahead.map(point("high")), ...ahead.map(point("low")).reverse()];
  const cursor = column("cursor", from, from + 1);
  drawing.replaceChildren(
    column("period", period.from, period.to),
    ...powerAxis(levels, week.powerUnit, y, width),
    ...timeAxis(week, places, x, height),
    shape("path", { class: "range", d: `M${outline.join("L")}Z` }),
    shape("path", { class: "readings", d: line("reading").join("") }),
    shape("path", { class: "expected", d: line("expected").join("") }),
    ...limitLine(week, levels, y, width),
    ...peaks.map((day) => shape("circle", { class: "peak", cx: x(peakPlace(day) + 0.5), cy: y(day.peak_kw), r: 4.5 })),
    cursor,
  );
  byId("legend").querySelector(".readings").hidden = from >= week.first;
  byId("legend").querySelector(".peak").hidden = !peaks.length;
  followChart({ week, places, start: period.from, x, cursor });
}

export function showChart(week, period) {
  shown = { week, period };
  draw();
}

let observedWidth = 0;
new ResizeObserver(([{ contentRect }]) => {
  if (contentRect.width !== observedWidth) draw();
  observedWidth = contentRect.width;
}).observe(byId("chart"));
