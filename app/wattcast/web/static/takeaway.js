// The picked period as a download, and as a command to copy.

import { getFile, withQuery } from "./api.js";
import { curlCommand, IS_WINDOWS } from "./command.js";
import { announce, byId, element, showText } from "./dom.js";
import { amountFormat, longDate, stepName, sum } from "./format.js";
import { hasKey } from "./key.js";
import { wordsFor } from "./refusals.js";

const KEEP_DOWNLOAD_MS = 60_000;
const SHOW_COPIED_MS = 2000;
const COPY_LABEL = byId("copy").textContent;

let offered = null;

function save(content, name) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_DOWNLOAD_MS);
}

async function download() {
  const { job, source } = offered;
  showText("download-problem", "");
  try {
    save(await getFile(job), `forecast${job.query.day ? `-${job.query.day}` : ""}.csv`);
  } catch (problem) {
    showText("download-problem", wordsFor(problem, source).reason);
  }
}

function copy() {
  // navigator.clipboard is missing on plain HTTP, which is how a home network serves the page.
  getSelection().selectAllChildren(byId("command"));
  if (!document.execCommand("copy")) return; // it stays selected, to copy by hand
  getSelection().removeAllRanges();
  byId("copy").textContent = "Copied";
  announce("Copied");
  setTimeout(() => (byId("copy").textContent = COPY_LABEL), SHOW_COPIED_MS);
}

function showCommand() {
  byId("command").textContent = curlCommand(offered.job, byId("shell").value, hasKey());
}

/** `updated()` resolves when the page shows its latest settings, which a click may have just changed. */
export function watchTakeaway(updated) {
  for (const [id, act] of Object.entries({ download, copy })) {
    byId(id).onclick = async () => {
      byId(id).ariaBusy = "true";
      await updated();
      if (offered) await act();
      byId(id).ariaBusy = "false";
    };
  }
  byId("shell").value = IS_WINDOWS ? "powershell" : "posix";
  byId("shell").onchange = showCommand;
}

function explainColumns(answer, from, to, minutes) {
  const [mean, middle] = [answer.mean, answer.forecast].map((values) => sum(values.slice(from, to)));
  const { amount } = amountFormat([mean], answer.unit);
  return (
    `Add up the column “mean” to get the expected ${amount(mean)}: it is the chart’s line, as the energy of each ` +
    `${stepName(minutes)}. The column “forecast” is the most typical value of each. It leaves out the odd ` +
    `spike or dip, and so adds up to ${amount(middle)}.`
  );
}

export function showTakeaway({ source, job, answer }, week, period) {
  // Without dates no single day can be asked for, so the file runs from the first hour.
  const span = period.date ? { day: period.date, hours: undefined } : { hours: (period.to - week.first) / week.perHour };
  offered = { source, job: withQuery(job, { ...span, limit_kw: undefined, format: "csv" }) };
  const from = period.date ? period.from - week.first : 0;
  const extent = period.date ? longDate(period.date) : `the forecast’s first ${span.hours} hours`;
  const columns = explainColumns(answer, from, period.to - week.first, Number(job.query.step_minutes));
  byId("columns-meant").textContent = `The file holds ${extent}. ${columns}`;
  showCommand();
  const [file] = source.files;
  byId("save-readings").onclick = () => save(file, file.name);
  showText("save-readings", source.onDisk ? "" : `Save ${file.name}`);
  showText("download-problem", "");
  byId("takeaway").hidden = false;
}

export function hideTakeaway() {
  offered = null;
  byId("takeaway").hidden = true;
}
