// Draws the service's Vega-Lite chart at the page's width.

import { followChart } from "./cursor.js";
import { byId, element } from "./dom.js";
import { latestOnly } from "./latest.js";

// `ast` has Vega interpret its expressions, so the page's policy need allow no eval. No styles are injected.
const EMBEDDING = { mode: "vega-lite", renderer: "svg", ast: true, actions: false, defaultStyle: false, tooltip: false };
const HEIGHT = 340;

const drawing = byId("drawing");
const nextSignal = latestOnly();
let library = null;
let spec = null;
let drawn = null;

/** The server may take seconds to make the library the first time, so call this early. */
export function loadChartLibrary() {
  library ??= import("./vega.js").then(() => window.vegaEmbed);
  return library;
}

export function showChart(newSpec) {
  spec = newSpec;
  return draw();
}

export function clearChart() {
  nextSignal();
  spec = null;
  replaceDrawing(element("p", { className: "placeholder quiet" }, "Drawing the chart…"));
}

function replaceDrawing(content, embedded = null) {
  drawn?.finalize();
  drawn = embedded;
  drawing.replaceChildren(content);
  followChart(embedded?.view, embedded ? spec.data.values : []);
}

async function draw() {
  const width = drawing.clientWidth;
  const signal = nextSignal();
  if (!spec || !width) return;
  const fitted = {
    ...structuredClone(spec),
    width,
    height: HEIGHT,
    padding: 2,
    background: "transparent",
    autosize: { type: "fit", contains: "padding" },
  };
  fitted.config.font = getComputedStyle(drawing).fontFamily;
  try {
    const holder = element("div", {});
    const embedded = await (await loadChartLibrary())(holder, fitted, EMBEDDING);
    if (signal.aborted) embedded.finalize();
    else replaceDrawing(holder, embedded);
  } catch (error) {
    console.error(error);
    const apology = "The chart could not be drawn. Reload the page to try again; the CSV has every hour.";
    if (!signal.aborted) replaceDrawing(element("p", { className: "alert" }, apology));
  }
}

let observedWidth = 0;
new ResizeObserver(() => {
  if (drawing.clientWidth !== observedWidth) draw();
  observedWidth = drawing.clientWidth;
}).observe(drawing);
