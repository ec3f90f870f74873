// The forecast as a download, and as a command to copy.

import { getForecastCsv } from "./api.js";
import { curlCommand } from "./curl.js";
import { announce, byId, element, showText } from "./dom.js";
import { hasKey } from "./key.js";

const KEEP_DOWNLOAD_MS = 60_000;
const SHOW_COPIED_MS = 2000;
const COPY_LABEL = byId("copy").textContent;

function save(content, name) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_DOWNLOAD_MS);
}

async function download(job) {
  showText("download-problem", "");
  byId("download").ariaBusy = "true";
  try {
    save(await getForecastCsv(job), "forecast.csv");
  } catch (problem) {
    showText("download-problem", problem.message);
  }
  byId("download").ariaBusy = "false";
}

byId("copy").onclick = ({ currentTarget: button }) => {
  // navigator.clipboard is missing on plain HTTP, which is how a home network serves the page.
  getSelection().selectAllChildren(byId("curl"));
  if (!document.execCommand("copy")) return; // it stays selected, to copy by hand
  getSelection().removeAllRanges();
  button.textContent = "Copied";
  announce("Copied");
  setTimeout(() => (button.textContent = COPY_LABEL), SHOW_COPIED_MS);
};

export function showTakeaway(job, { onDisk, files: [file] }) {
  byId("curl").textContent = curlCommand(job, hasKey());
  byId("download").onclick = () => download(job);
  byId("save-readings").onclick = () => save(file, file.name);
  showText("save-readings", onDisk ? "" : `Save ${file.name}`);
  showText("download-problem", "");
  byId("takeaway").hidden = false;
}

export function hideTakeaway() {
  byId("takeaway").hidden = true;
}
