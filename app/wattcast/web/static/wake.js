// Has the server start its file reader before the real file comes.
// It imports nothing, so that it runs while the rest of the page is still loading.

const AWAKE_MS = 120_000;
const PATIENCE_MS = 15_000;

let wokenAt = -Infinity;
let done = null;

/** Forecast a few made-up days, unless that was done lately. */
export function wakeServer(headers) {
  if (Date.now() - wokenAt < AWAKE_MS) return;
  const time = (quarter) => new Date(Date.UTC(2026, 0, 1, 0, 15 * quarter)).toISOString();
  const rows = Array.from({ length: 200 }, (_, quarter) => `${time(quarter)},${1 + (quarter % 7)}`);
  const body = ["time,kwh", ...rows].join("\n");
  const failed = () => (wokenAt = -Infinity); // for lack of the key, perhaps
  wokenAt = Date.now();
  done = fetch("forecast/file?timezone=UTC", { method: "POST", headers, body, signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => (response.ok ? response.blob() : failed()))
    .catch(failed);
}

/** A file that is sent before this resolves would start a second reader, and wait longer. */
export const serverAwake = () => done;

wakeServer();
