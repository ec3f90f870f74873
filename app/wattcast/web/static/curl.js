// The shell command that asks for the same forecast.

import { urlOf } from "./api.js";

function shellWord(text) {
  return /^[\w@=./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

// To curl, a lone dash is standard input.
const pathOf = ({ name }) => (name === "-" ? "./-" : name);

// Within -F, curl splits at commas and semicolons unless the name has quotes of its own.
function formPart(part, file) {
  return `-F ${shellWord(`${part}=@"${pathOf(file).replace(/["\\]/g, "\\$&")}"`)}`;
}

function uploads({ files, temperature }) {
  if (files.length === 1 && !temperature) return [`--data-binary ${shellWord(`@${pathOf(files[0])}`)}`];
  const readings = files.map((file) => formPart("file", file));
  return temperature ? [...readings, formPart("temperature", temperature)] : readings;
}

export function curlCommand(job, needsKey) {
  const url = urlOf("forecast/file", { ...job.query, format: "csv" }).replaceAll("%2F", "/");
  // The key itself stays out of the clipboard and the shell's history.
  const key = needsKey ? ['-H "Authorization: Bearer $WATTCAST_API_KEY"'] : [];
  return `curl ${[...uploads(job), ...key, shellWord(url)].join(" \\\n  ")}`;
}
