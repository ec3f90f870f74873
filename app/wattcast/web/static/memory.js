// Keeps the readings and the settings in the tab's own storage, so that a reload brings the result back.

const stored = (part) => `wattcast-${part}-${location.pathname}`;
const MOST_BYTES = 50_000_000; // more would not fit, even compressed

/** Gives null if the storage is full, or denied, as it may be to a page in a frame. */
export function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

function write(part, value) {
  return withStorage((storage) => {
    storage.removeItem(stored(part));
    storage.setItem(stored(part), JSON.stringify(value));
    return true;
  });
}

const read = (part) => withStorage((storage) => JSON.parse(storage.getItem(stored(part))));
const through = (transform, blob) => new Response(blob.stream().pipeThrough(transform)).blob();

async function pack(file) {
  const reader = new FileReader();
  reader.readAsDataURL(await through(new CompressionStream("gzip"), file));
  await new Promise((resolve) => (reader.onloadend = resolve));
  return { name: file.name, base64: reader.result.split(",")[1] };
}

async function unpack({ name, base64 }) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new File([await through(new DecompressionStream("gzip"), new Blob([bytes]))], name);
}

let kept = null;

export function forget() {
  kept = null;
  for (const part of ["source", "settings", "day"]) write(part, null);
}

/** Resolves to false if the files could not be kept. */
export async function keepSource(source, temperature) {
  if (kept?.source === source && kept.temperature === temperature) return kept.done;
  write("source", null);
  const mine = (kept = { source, temperature });
  const files = [...source.files, ...(temperature ? [temperature] : [])];
  if (files.reduce((bytes, { size }) => bytes + size, 0) > MOST_BYTES) return false;
  mine.done = Promise.all(files.map(pack)).then(
    (packed) => kept !== mine || write("source", { ...source, temperature: temperature && packed.pop(), files: packed }),
    () => false,
  );
  return mine.done;
}

export const keepSettings = (settings) => write("settings", settings);
export const keepDay = (day) => write("day", day);
export const keptDay = () => read("day");

/** Resolves to the source that this tab had, with its settings, or to null. */
export async function keptSource() {
  const source = read("source");
  if (!source) return null;
  const files = await Promise.all(source.files.map(unpack));
  const temperature = source.temperature && (await unpack(source.temperature));
  return { ...source, files, temperature, settings: read("settings") };
}
