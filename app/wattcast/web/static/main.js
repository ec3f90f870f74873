// Ties the page together: a source and the options go in, and the newest answer is shown.

import { getModels, Problem } from "./api.js";
import { byId, clickFinished, showText } from "./dom.js";
import { fittedForecast } from "./fitting.js";
import { showAway } from "./home.js";
import { latestOnly } from "./latest.js";
import { forget, keepSettings, keepSource, keptSource } from "./memory.js";
import { chosenQuery, chosenSettings, chosenTemperature, resetOptions, showModels, watchOptions } from "./options.js";
import { wordsFor } from "./refusals.js";
import { showAnswer, showBusy, showProblem, showSource, showStart } from "./results.js";
import { checkSource, watchSources } from "./sources.js";
import { watchTakeaway } from "./takeaway.js";
import { serverAwake } from "./wake.js";

const nextSignal = latestOnly();
let source = null;
let workingSettings = null;
let models = null;
let updated = null;

function loadModels() {
  models ??= getModels().then(showModels, (problem) => {
    models = null; // so that the next forecast asks again
    throw problem;
  });
  return models;
}

async function remember(signal) {
  keepSettings(chosenSettings());
  const isKept = await keepSource(source, chosenTemperature());
  if (!signal.aborted) byId("not-kept").hidden = Boolean(isKept);
}

async function forecast(signal) {
  showBusy();
  try {
    checkSource(source);
    remember(signal);
    await Promise.all([loadModels(), serverAwake()]);
    const settings = chosenSettings();
    const job = { files: source.files, temperature: chosenTemperature(), query: chosenQuery() };
    const outcome = await fittedForecast(job, signal);
    await clickFinished();
    if (signal.aborted) return;
    workingSettings = settings;
    showAnswer(source, outcome);
  } catch (problem) {
    await clickFinished();
    if (signal.aborted) return;
    if (!(problem instanceof Problem)) console.error(problem);
    showProblem(problem, source, workingSettings, { retry: update, startAgain });
  }
}

function update() {
  if (source) updated = forecast(nextSignal());
}

function open(newSource) {
  source = newSource;
  workingSettings = null;
  resetOptions(source);
  showAway();
  showSource(source);
  update();
}

function startAgain() {
  nextSignal();
  source = null;
  forget();
  showStart();
}

watchSources((newSource) => {
  forget();
  open(newSource);
});
watchOptions(update);
watchTakeaway(() => updated);
byId("start-again").onclick = startAgain;

// This first request also shows whether the service wants a key.
loadModels().catch((problem) => showText("start-problem", wordsFor(problem).reason));
keptSource().then((kept) => kept && !source && open(kept));
