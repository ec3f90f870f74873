// What the page shows about a source: waiting, an answer, a question or a failure.

import { withQuery } from "./api.js";
import { showChart } from "./chart.js";
import { announce, button, byId, listItems } from "./dom.js";
import { dayAfter, stepName } from "./format.js";
import { headlineInWords, showDays, showHeadline } from "./headline.js";
import { keepDay, keptDay } from "./memory.js";
import { controlOf, showReading } from "./options.js";
import { answerButton, answerButtons, blame, clearMarks, mark } from "./question.js";
import { wordsFor } from "./refusals.js";
import { hideTakeaway, showTakeaway } from "./takeaway.js";
import { showTrust } from "./trust.js";
import { showUnusual } from "./unusual.js";
import { weekOf } from "./week.js";

const TESTED_DAYS = 365;
const CHECKED_DAYS = 14;

let shown = null;
let pickedId = null;

/** Whatever is on the page stays, dimmed, so that nothing moves under the pointer. */
export function showBusy(busy = true) {
  byId("results").classList.toggle("busy", busy);
  byId("working").hidden = !busy;
}

function showOnly(id) {
  showBusy(false);
  clearMarks();
  for (const each of ["waiting", "stopped"]) byId(each).hidden = each !== id;
  // A covered answer keeps its room, so that the controls below it stay where they are.
  byId("answer").hidden = id === "waiting" || (id === "stopped" && byId("answer").hidden);
  byId("answer").classList.toggle("covered", id !== "answer");
  byId("results").classList.remove("hopeless");
  if (id === "answer") return;
  shown = null;
  byId("remarks").hidden = true;
  showTrust(null);
  showUnusual(null);
  hideTakeaway();
}

export function showStart() {
  showOnly("waiting");
  byId("results").hidden = true;
  byId("start").hidden = false;
  byId("choose").focus();
}

export function showSource({ title, synthetic }) {
  showOnly("waiting");
  pickedId = keptDay();
  byId("source-name").textContent = title;
  byId("synthetic").hidden = !synthetic;
  byId("details").hidden = byId("start").hidden = true;
  byId("results").hidden = false;
  byId("source-name").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function periodOf({ days, whole, usual }) {
  return [...days, whole].find(({ id }) => id === pickedId) ?? usual;
}

function showPeriod() {
  const period = periodOf(shown.week);
  showHeadline(shown.week, period);
  showChart(shown.week, period);
  showTakeaway(shown, shown.week, period);
}

byId("days").onchange = ({ target }) => {
  keepDay((pickedId = target.value));
  showPeriod();
};

function caption({ read }, { query }) {
  const clock = read.zone_from === "offsets" ? "as in your file" : `in ${read.timezone?.replaceAll("_", " ")}`;
  const zone = read.timezone ? ` Times are ${clock}.` : "";
  const step = stepName(query.step_minutes);
  return `The average over each ${step}. The real value falls in the likely range about 8 times in 10.${zone}`;
}

/** The two slower questions go one after the other, which leaves the server free for the next forecast. */
async function showPast(outcome) {
  const { end, hours } = outcome.answer.read;
  const past = withQuery(outcome.job, { hours: undefined, step_minutes: undefined, limit_kw: undefined });
  const latest = (days) => withQuery(past, { since: dayAfter(end, -days) });
  await showTrust(end && hours > 24 * TESTED_DAYS ? latest(TESTED_DAYS) : past);
  if (shown === outcome) showUnusual(end && latest(CHECKED_DAYS));
}

export function showAnswer(source, { answer, job, inBrowserZone }) {
  showOnly("answer");
  shown = { source, job, answer, week: weekOf(answer, job) };
  showDays(shown.week, periodOf(shown.week));
  showPeriod();
  byId("caption").textContent = caption(answer, job);
  byId("notes").replaceChildren(...listItems(answer.notes));
  byId("remarks").hidden = !answer.notes.length;
  showReading(answer.read, inBrowserZone);
  announce([byId("outdated").textContent, headlineInWords()].join(" "));
  showPast(shown);
}

/** `workingSettings` are the last that gave an answer for this source, if any did. */
export function showProblem(problem, source, workingSettings, { retry, startAgain }) {
  const blamed = blame(problem, workingSettings);
  const { kind, title, reason } = wordsFor(problem, source, blamed);
  const chooseOthers = () => [button("Choose other readings", startAgain, "primary")];
  const waysOn = {
    outage: () => [button("Try again", retry, "primary")],
    hopeless: chooseOthers,
    mendable: chooseOthers,
    question: () => answerButtons(problem),
    mistake: () => [answerButton("Undo", blamed.option, blamed.before)],
  };
  showOnly("stopped");
  byId("results").classList.toggle("hopeless", kind === "hopeless");
  byId("stopped-title").textContent = title;
  byId("stopped-reason").textContent = reason;
  byId("ways-on").replaceChildren(...waysOn[kind]());
  byId("cause").hidden = kind !== "mendable";
  byId("cause-text").textContent = kind === "mendable" ? problem.message : "";
  if (kind === "mistake") mark(controlOf(blamed.option), reason);
  else if (kind === "question") mark(controlOf(problem.option), title);
  else announce(`${title}. ${reason}`);
}
