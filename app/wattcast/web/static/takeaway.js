// The picked period as a download, and the whole forecast as a command to copy.

import { getFile, withQuery } from "./api.js";
import { curlCommand, IS_WINDOWS } from "./command.js";
import { announce, byId, element, showText } from "./dom.js";
import { amountFormat, longDate, stepName, sum } from "./format.js";
import { hasKey } from "./key.js";
import { wordsFor } from "./refusals.js";

const KEEP_DOWNLOAD_MS = 60_000;
const SHOW_COPIED_MS = 2000;
const IS_IN_HOME_ASSISTANT = location.pathname.startsWith("/api/hassio_ingress/"); // which lets only browsers in
const COPY_LABEL = byId("copy").textContent;

let offered = null;

function save(content, name) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_DOWNLOAD_MS);
}

async function download() {
  const { job, source, from, to, name } = offered;
  showText("download-problem", "");
  try {
    // A day is cut from the chart's own forecast. One that ended with the day would curve otherwise at its end.
    const [header, ...rows] = (await getFile(job)).split("\n");
    save(new Blob([[header, ...rows.slice(from, to), ""].join("\n")], { type: "text/csv" }), name);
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
  byId("terminal").hidden = IS_IN_HOME_ASSISTANT;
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
  const [from, to] = [period.from - week.first, period.to - week.first];
  const name = `forecast${period.date ? `-${period.date}` : ""}.csv`;
  offered = { source, from, to, name, job: withQuery(job, { limit_kw: undefined, format: "csv" }) };
  const extent = period.date ? longDate(period.date) : (period.label?.toLowerCase() ?? "the whole forecast");
  const columns = explainColumns(answer, from, to, Number(job.query.step_minutes));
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
