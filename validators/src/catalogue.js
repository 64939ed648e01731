// The finding codes and the default limits, read from the tables of the spec.
import { published } from "#platform";

/** The cells of each table row that starts with a name in backticks.
 * @param {string} file */
function tableRows(file) {
  const rows = published(file).matchAll(/^\| `([\w-]+)` \| (.*) \|$/gm);
  return [...rows].map(([, name, rest]) => [name, ...rest.split(" | ")]);
}

export const CODES = new Map(
  tableRows("spec/findings.md").map(([code, severity, since, meaning, fix]) => [
    code,
    { severity: /** @type {Severity} */ (severity), since, meaning, fix },
  ]),
);

export const SPEC_LIMITS = new Map(
  tableRows("spec/limits.md").map(([name, value, counts]) => [
    name,
    { value: Number(value.replaceAll(",", "")), counts },
  ]),
);
