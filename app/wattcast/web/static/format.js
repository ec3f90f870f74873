// Numbers and times for a person to read.

const LOCALE = "en-GB"; // as in the service's own sentences
export const MS_PER_DAY = 86_400_000;

/** Writes numbers with the decimals that give `typical` this many significant digits. */
export function numberFormat(typical, digits = 3) {
  const wanted = digits - 1 - (typical ? Math.floor(Math.log10(Math.abs(typical))) : 0);
  const decimals = Math.min(Math.max(wanted, 0), 20);
  const settings = { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay: "negative" };
  return new Intl.NumberFormat(LOCALE, settings).format;
}

/** Writes amounts that are shown together, in a unit that keeps them short. `unit` is kW, kWh or null. */
export function amountFormat(values, unit, digits = 3) {
  const largest = Math.max(...values.map(Math.abs));
  const [prefix, scale] = !unit || largest < 1e4 ? ["k", 1] : largest < 1e7 ? ["M", 1e3] : ["G", 1e6];
  const format = numberFormat(largest / scale, digits);
  const name = unit?.replace("k", prefix) ?? "";
  const number = (value) => format(value / scale);
  const amount = (value) => `${number(value)} ${name}`.trim();
  return { name, number, amount, range: (low, high) => `${number(low)} to ${amount(high)}` };
}

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const percent = (share) => `${Math.round(100 * share)}%`;

/** Never 0% or 100%, since no forecast is certain. */
export const chance = (share) => (share < 0.01 ? "under 1%" : share > 0.99 ? "over 99%" : percent(share));

export const counted = (count, noun) => `${count.toLocaleString(LOCALE)} ${noun}${count === 1 ? "" : "s"}`;

export const stepName = (minutes) => ({ 15: "quarter hour", 30: "half hour", 60: "hour" })[minutes];

// A date or clock time as written is the site's. Reading it as UTC keeps the browser's zone from moving it.
export const dayOf = (iso) => iso.slice(0, 10);

export const clock = (iso) => iso.slice(11, 16);

export const dayAfter = (iso, days = 1) => dayOf(new Date(Date.parse(dayOf(iso)) + days * MS_PER_DAY).toISOString());

/** The last day of a period that ends at this time. */
export const lastDayBefore = (end) => dayAfter(end, clock(end) === "00:00" ? -1 : 0);

export const offsetMs = (iso) => Date.parse(`${iso.slice(0, 19)}Z`) - Date.parse(iso);

function dateFormat(parts) {
  const { format } = new Intl.DateTimeFormat(LOCALE, { ...parts, timeZone: "UTC" });
  return (iso) => format(new Date(dayOf(iso))).replace(",", "");
}

export const date = dateFormat({ day: "numeric", month: "short", year: "numeric" });

export const dayAndMonth = dateFormat({ day: "numeric", month: "short" });

export const weekday = dateFormat({ weekday: "short" });

export const shortDate = dateFormat({ weekday: "short", day: "numeric", month: "short" });

export const longDate = dateFormat({ weekday: "long", day: "numeric", month: "long" });

export function daysAgo(days) {
  const [count, unit] = days < 60 ? [days, "day"] : days < 730 ? [days / 30.4, "month"] : [days / 365.25, "year"];
  return new Intl.RelativeTimeFormat(LOCALE).format(-Math.round(count), unit);
}
