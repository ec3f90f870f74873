// Fits a request to its file: the browser's zone where the file gives none, and the readings' own step.

import { getForecast, withQuery } from "./api.js";
import { offsetMs } from "./format.js";

const BROWSER_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const FINEST_MINUTES = 15;

const browserOffsetMs = (iso) => -60_000 * new Date(iso).getTimezoneOffset();

function lacksZone({ read }) {
  if (!read.timezone) return false; // no times at all
  if (read.timezone === "UTC" || read.zone_from === "machine") return true;
  // A bare offset knows no clock changes. The browser's zone does, if it is the same clock.
  const isBareOffset = /^UTC[+-]/.test(read.timezone);
  return isBareOffset && [read.start, read.end].every((time) => browserOffsetMs(time) === offsetMs(time));
}

// Remembered for each list of files, so that only their first forecast can take a second request.
const fitted = new WeakMap();

/** Resolves to the answer, the job as it was sent in the end, and whether that has the browser's zone. */
export async function fittedForecast(given, signal) {
  const fit = { step_minutes: FINEST_MINUTES, ...fitted.get(given.files) };
  for (;;) {
    const job = withQuery({ ...given, query: fit }, given.query);
    const needsZone = !job.query.timezone && Boolean(BROWSER_ZONE);
    const answer = await getForecast(job, signal).catch((problem) => {
      if (!needsZone || problem.option !== "timezone") throw problem;
    });
    const changes = {};
    if (needsZone && (!answer || lacksZone(answer))) changes.timezone = BROWSER_ZONE;
    // Unless told otherwise, peaks have the finest step that the readings allow.
    const minutes = answer?.days[0].peak_minutes ?? fit.step_minutes;
    if (!given.query.step_minutes && minutes !== fit.step_minutes) changes.step_minutes = minutes;
    if (!Object.keys(changes).length) return { answer, job, inBrowserZone: job.query.timezone !== given.query.timezone };
    fitted.set(given.files, Object.assign(fit, changes));
  }
}
