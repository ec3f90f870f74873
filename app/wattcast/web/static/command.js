// The command that asks for the same forecast, for a POSIX shell or for PowerShell.

import { urlOf } from "./api.js";

export const IS_WINDOWS = navigator.userAgent.includes("Windows");

// The key itself stays out of the clipboard and the shell's history.
const SHELLS = {
  posix: { program: "curl", key: "$WATTCAST_API_KEY", escape: (text) => text.replaceAll("'", "'\\''") },
  powershell: {
    program: IS_WINDOWS ? "curl.exe" : "curl", // in Windows PowerShell, plain `curl` is another command
    key: "$env:WATTCAST_API_KEY",
    escape: (text) => text.replace(/['‘’‚‛]/g, "$&$&"),
  },
};

// To curl, a lone dash is standard input.
const pathOf = ({ name }) => (name === "-" ? "./-" : name);

// Within -F, curl splits at commas and semicolons unless the name has quotes of its own.
function formPart(part, file) {
  const path = pathOf(file);
  return ["-F", `${part}=@${/[,;"]|^\s|\s$/.test(path) ? `"${path.replace(/["\\]/g, "\\$&")}"` : path}`];
}

function uploads({ files, temperature }) {
  if (files.length === 1 && !temperature) return [["--data-binary", `@${pathOf(files[0])}`]];
  const readings = files.map((file) => formPart("file", file));
  return temperature ? [...readings, formPart("temperature", temperature)] : readings;
}

/** It is one line, because the shells continue lines in different ways. */
export function curlCommand(job, shell, needsKey) {
  const { program, key, escape } = SHELLS[shell];
  const quoted = (text) => `'${escape(text)}'`;
  return [
    program,
    ...uploads(job).map(([flag, value]) => `${flag} ${quoted(value)}`),
    ...(needsKey ? [`-H "Authorization: Bearer ${key}"`] : []),
    quoted(urlOf("forecast/file", job.query).replaceAll("%2F", "/")),
  ].join(" ");
}
