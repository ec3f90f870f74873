// Keeps a slow, earlier answer from overwriting a newer one.

/** Returns a function that aborts the signal that it gave last, and gives a new one. */
export function latestOnly() {
  let controller = null;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
