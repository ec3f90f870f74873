// The ways in: a chosen or dropped file, pasted text and the example.
// Each gives a source: `{ title, files, folders, onDisk, synthetic, settings }`.

import { getExample, Problem } from "./api.js";
import { byId, showText } from "./dom.js";
import { keyHeaders } from "./key.js";
import { latestOnly } from "./latest.js";
import { wordsFor } from "./refusals.js";
import { wakeServer } from "./wake.js";

const oldestFirst = (one, other) => one.lastModified - other.lastModified || one.name.localeCompare(other.name);

function ofFiles(fileList, folders = []) {
  // Where the order of two files settles which counts, it is the newer one, however they were picked.
  const files = [...fileList].sort(oldestFirst);
  const title = files.length > 1 ? `${files[0].name} and ${files.length - 1} more` : files[0].name;
  return { title, files, folders, onDisk: true };
}

const ofText = (text) => ({ title: "Pasted readings", files: [new File([text], "readings.txt")] });

function ofExample({ content, settings }) {
  return { title: "An example home", files: [new File([content], "synthetic-home.csv")], synthetic: true, settings };
}

/** Refuse what cannot hold readings, before any of it leaves the browser. */
export function checkSource({ files, folders = [] }) {
  if (folders.length) throw new Problem({ code: "folder", facts: { files: folders } });
  const media = files.filter(({ type }) => /^(image|video|audio)\//.test(type)).map(({ name }) => name);
  if (media.length) throw new Problem({ code: "not_a_table", facts: { files: media } });
}

export function watchSources(onSource) {
  const nextSignal = latestOnly();
  const give = (source) => {
    nextSignal(); // an example that is still on its way is no longer wanted
    showText("start-problem", "");
    byId("pasted").value = ""; // or the next paste would be added to this one
    onSource(source);
  };

  byId("choose").onclick = () => {
    wakeServer(keyHeaders());
    byId("files").click();
  };
  byId("files").onchange = ({ target }) => {
    if (target.files.length) give(ofFiles(target.files));
    target.value = ""; // so that the same file can be chosen again
  };

  byId("paste-form").onsubmit = (event) => {
    event.preventDefault();
    give(ofText(byId("pasted").value));
  };
  document.addEventListener("paste", ({ target, clipboardData }) => {
    if (byId("start").hidden || target.closest?.("input, textarea")) return;
    // A spreadsheet puts a picture of the cells on the clipboard too, so text comes first.
    const text = clipboardData.getData("text/plain");
    if (text.includes("\n")) give(ofText(text));
    else if (clipboardData.files.length) give(ofFiles(clipboardData.files));
  });

  byId("example").onclick = async ({ currentTarget: button }) => {
    const signal = nextSignal();
    button.ariaBusy = "true";
    try {
      const example = await getExample(signal);
      if (!signal.aborted) give(ofExample(example));
    } catch (problem) {
      if (!signal.aborted) showText("start-problem", wordsFor(problem).reason);
    }
    button.ariaBusy = "false";
  };

  watchDrops(give);
}

function watchDrops(onSource) {
  const isOurs = ({ dataTransfer, target }) => dataTransfer.types.includes("Files") && target.type !== "file";
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  document.addEventListener("dragover", (event) => {
    if (!highlight(isOurs(event))) return;
    event.preventDefault();
    wakeServer(keyHeaders());
  });
  document.addEventListener("dragleave", () => highlight(false));
  document.addEventListener("drop", (event) => {
    highlight(false);
    if (!isOurs(event)) return;
    event.preventDefault();
    const { files, items } = event.dataTransfer;
    const folders = [...items].map((item) => item.webkitGetAsEntry()).filter((entry) => entry?.isDirectory);
    if (files.length) onSource(ofFiles(files, folders.map(({ name }) => name)));
  });
}
