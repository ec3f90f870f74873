// Keeps a slow, earlier answer from overwriting a newer one.

import { clickFinished } from "./dom.js";

/** Returns a function that aborts the signal that it gave last, and gives a new one. */
export function latestOnly() {
  let controller = null;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

const isSameJob = (one, other) =>
  one?.files === other?.files &&
  one?.temperature === other?.temperature &&
  JSON.stringify(one?.query) === JSON.stringify(other?.query);

/**
 * Returns a function that fills `holder` for a job, unless it shows that job already. No job empties it.
 * `ask(job, signal)` resolves to the content, and `failed(problem, retry)` gives it in place of that.
 */
export function panel(holder, { waiting, ask, failed }) {
  const nextSignal = latestOnly();
  let shown = null;
  let done = null;

  async function fill(job) {
    const signal = nextSignal();
    if (!job) return holder.replaceChildren();
    if (!holder.hasChildNodes()) holder.append(waiting);
    holder.ariaBusy = "true";
    const content = await ask(job, signal).catch((problem) => failed(problem, () => fill(job)));
    await clickFinished();
    if (signal.aborted) return;
    holder.ariaBusy = "false";
    holder.replaceChildren(...content);
  }

  return (job) => {
    if (!isSameJob(job, shown)) done = fill(job);
    shown = job;
    return done;
  };
}
