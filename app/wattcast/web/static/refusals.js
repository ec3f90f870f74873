// Each failure in a home owner's words, chosen by its code or its option. No message is parsed.

import { counted } from "./format.js";

const WHERE_FROM = "Your supplier’s website or your meter’s app can usually export them as CSV or Excel.";
const MOST_NAMES = 3;

// Faults of the connection, which are worth another try.
const OUTAGES = {
  unreachable: "The server cannot be reached. Check your connection. If the file has changed, choose it again.",
  timeout: "The server is taking too long to answer. Try again in a moment.",
  busy: "The server is busy with other files. Try again in a few seconds.",
  server_fault: "Something went wrong on the server. Try again, and if it goes on, tell whoever runs it.",
};

// Faults of the files, as [title, reason]. No setting can mend these.
const HOPELESS = {
  empty: (name) => ["This file is empty", `There is nothing in ${name}. Download it again, or leave it out.`],
  folder: (name) => ["That is a folder", `Open ${name}, and drop the meter files that are inside it.`],
  not_a_table: (name) => [
    "This is not a meter file",
    `A picture or a PDF cannot be read, and ${name} is no table of readings. ${WHERE_FROM}`,
  ],
  too_large: (name) => ["This is too large", `There is too much in ${name}. Download at most two years.`],
  too_coarse: (name) => [
    "The readings are too far apart",
    `A forecast needs a reading for every hour, and ${name} has fewer. Download the readings by the hour or quarter hour.`,
  ],
  too_short: (name, { hours = 0, needed = 48 }) => [
    "There are too few readings",
    `With ${hours ? `only ${counted(hours, "hour")}` : "less than an hour"} in ${name}, there is too little to go on. ` +
      `A forecast needs ${counted(Math.ceil(needed / 24), "day")}, and a month or more is better. Give a longer period.`,
  ],
  unreadable_times: (name) => [
    "The times cannot be read",
    `Each row of ${name} needs a date and a time of day, such as 2026-01-31 13:00. Download the readings by the hour.`,
  ],
};

const MENDABLE = {
  conflict: (name) => [
    "These readings do not fit together",
    `The readings in ${name} seem to come from more than one meter. Give one meter’s readings at a time.`,
  ],
  gaps: (name) => [
    "Too many readings are missing",
    `The last week of ${name} has too many gaps. Download the readings again, or choose a period that ends before the gaps.`,
  ],
  counter: (name) => [
    "These numbers only go up",
    `The numbers in ${name} look like the running total on a meter’s display. Give them with their dates and times.`,
  ],
  other: (name) => [
    "No readings could be read",
    `A forecast needs a table of times and electricity use, and none could be read from ${name}. ${WHERE_FROM}`,
  ],
};

// What to ask about a control that is empty.
const QUESTIONS = {
  column: (name) => ["Which column is your electricity use?", `The headings in ${name} do not settle it.`],
  meter: (name) => ["Which meter is yours?", `There is more than one in ${name}.`],
  unit: (name) => [
    "What unit are the readings in?",
    `It is not clear from ${name}. A supplier’s download is usually in kWh, and a power monitor’s in W.`,
  ],
  date_order: (name) => ["Which comes first, the day or the month?", `A date such as 03/04 in ${name} could be either.`],
  decimal: (name) => [
    "Which mark comes before the decimals?",
    `In ${name}, choose the comma if 1,234 is a little over one, and the point if it is over a thousand.`,
  ],
  values: (name) => ["What do the numbers show?", `Those in ${name} could be your use, or a meter’s running total.`],
  last_day: (name) => ["On which day was the last reading?", `There are times of day in ${name}, but no dates.`],
  timezone: (name) => ["Which time zone is the meter in?", `It is not clear from ${name}. Choose it under “Time zone”.`],
};

// What to say about a control that is set to something that cannot be used.
const MISTAKES = {
  limit_kw: () => "Type a number of kW, such as 5 or 3.5.",
  country: (text) => `“${text}” is not in the list of countries. Choose one from it, or leave this empty.`,
  timezone: (text) => `“${text}” does not work as a time zone. Type a large city near you, and choose from the list.`,
  location: () => "Type two numbers, such as 52.09, 5.12. South and west have a minus. Any online map shows them.",
  no_weather: () => "This server is not set up to fetch the weather. Leave this empty.",
  temperature: (text) => `No weather for your dates could be read from “${text}”. It needs times and temperatures.`,
  other: (_, name) => `No forecast can be made from ${name} with this setting. Change it, or undo it.`,
};

function nameOf({ facts }, { files, onDisk, synthetic }) {
  if (!onDisk) return synthetic ? "the example" : "what you pasted";
  const names = (facts.files ?? files.map(({ name }) => name)).map((name) => `“${name}”`);
  const listed = names.length > MOST_NAMES ? [names[0], `${names.length - 1} more files`] : names;
  return new Intl.ListFormat("en-GB").format(listed);
}

/**
 * Gives `{ kind, title, reason }`, where the kind is "outage", "hopeless", "mendable", "question" or "mistake".
 * `blamed` is the control at fault, if one is: `{ option, label, text }`.
 */
export function wordsFor(problem, source, blamed) {
  const { code, option, isRefusal, facts } = problem;
  const words = (kind, [title, reason]) => ({ kind, title, reason });
  if (!isRefusal && !(code in HOPELESS)) {
    return words("outage", ["The forecast did not arrive", OUTAGES[code] ?? OUTAGES.server_fault]);
  }
  const name = nameOf(problem, source);
  if (blamed) {
    const reason = MISTAKES[code] ?? MISTAKES[blamed.option] ?? MISTAKES.other;
    return words("mistake", [`Check “${blamed.label}”`, reason(blamed.text, nameOf({ facts: {} }, source))]);
  }
  if (option in QUESTIONS) return words("question", QUESTIONS[option](name));
  if (code in HOPELESS) return words("hopeless", HOPELESS[code](name, facts));
  return words("mendable", (MENDABLE[code] ?? MENDABLE.other)(name));
}
