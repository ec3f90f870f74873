// The service's public routes. Paths are relative, so that a gateway may add a prefix.
// A job is `{ files, temperature, query }`: all that an answer depends on.

import { askForKey, keyHeaders } from "./key.js";
import { controlNames } from "./options.js";
import { serverAwake } from "./wake.js";

const PATIENCE_MS = 30_000;
const TEST_PATIENCE_MS = 120_000; // a small server takes a while to replay a year
const SLOWEST_BYTES_PER_MS = 100;
const RECENT_HOURS = 48;
const CODE_OF_STATUS = { 413: "too_large", 422: undefined, 503: "busy" };

/** A failure. `code` names its kind, `option` is what would settle it, and `choices` are values for that. */
export class Problem extends Error {
  constructor({ msg, code, option, choices = [], facts = {}, isRefusal = false }) {
    super(msg);
    Object.assign(this, { code, option, choices, facts, isRefusal });
  }
}

async function problemOf(response) {
  const { status } = response;
  const first = (await response.json().catch(() => null))?.detail?.[0];
  const code = status in CODE_OF_STATUS ? CODE_OF_STATUS[status] : "server_fault";
  return new Problem({ code, ...first, option: first?.loc?.[1], isRefusal: status === 422 });
}

async function attempt(url, { signal, patience = PATIENCE_MS, read = (it) => it.json(), ...settings }) {
  const clock = new AbortController();
  const timer = setTimeout(() => clock.abort(), patience);
  const headers = { ...keyHeaders(), "Wattcast-Spelling": new URLSearchParams(controlNames()) };
  try {
    const either = AbortSignal.any([clock.signal, ...(signal ? [signal] : [])]);
    const response = await fetch(url, { ...settings, headers, signal: either });
    if (response.status === 401) return null;
    if (!response.ok) throw await problemOf(response);
    return await read(response);
  } catch (error) {
    throw error instanceof Problem ? error : new Problem({ code: clock.signal.aborted ? "timeout" : "unreachable" });
  } finally {
    clearTimeout(timer);
  }
}

async function request(url, settings = {}) {
  for (;;) {
    const answer = await attempt(url, settings);
    if (answer) return answer;
    await askForKey();
  }
}

export function urlOf(path, query) {
  const url = new URL(path, location.href);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
  }
  return url.href;
}

/** The same job with other options. One that is set to `undefined` is left out. */
export const withQuery = (job, changes) => ({ ...job, query: { ...job.query, ...changes } });

function send(path, { files, temperature, query }, { patience = PATIENCE_MS, ...settings }) {
  const body = new FormData();
  for (const file of files) body.append("file", file);
  if (temperature) body.append("temperature", temperature);
  patience += files.reduce((bytes, { size }) => bytes + size, 0) / SLOWEST_BYTES_PER_MS;
  return request(urlOf(path, query), { method: "POST", body, patience, ...settings });
}

export const getModels = () => request("model-info");

export async function getExample(signal) {
  await serverAwake();
  const read = async (response) => {
    const header = (name) => response.headers.get(`Wattcast-${name}`) ?? "";
    return { content: await response.blob(), settings: { timezone: header("Timezone"), country: header("Country") } };
  };
  return request("example.csv", { signal, read });
}

export const getForecast = (job, signal) =>
  send("forecast/file", withQuery(job, { recent_hours: RECENT_HOURS }), { signal });

export const getFile = (job) => send("forecast/file", job, { read: (response) => response.text() });

export const getBacktest = (job, signal) => send("backtest/file", job, { signal, patience: TEST_PATIENCE_MS });

export const getCheck = (job, signal) => send("check/file", job, { signal, patience: TEST_PATIENCE_MS });
