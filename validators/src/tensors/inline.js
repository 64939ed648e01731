// TEN-11: /patterns, as one more public tensor.
import { sameSet } from "../common.js";
import { testsOf } from "../declarations/terms.js";
import { Fault } from "../findings.js";

export const INLINE = "/patterns";

/** Checks the keys of /patterns, and lists it among the disclosure's tensors.
 * @param {Disclosure} disclosure */
export function listInlinePatterns(disclosure) {
  const { patterns, guards, tensors } = disclosure;
  if (!patterns) return;
  const ids = { decisions: guards.map(({ id }) => id), tests: [...testsOf(disclosure).keys()] };
  for (const [row, pattern] of patterns.entries()) {
    for (const key of /** @type {const} */ (["decisions", "tests"])) {
      if (sameSet(Object.keys(pattern[key] ?? {}), ids[key])) continue;
      const message = `${INLINE}/${row}/${key} does not have exactly the declared ids.`;
      throw new Fault("tensor-layout-mismatch", message);
    }
  }
  const noFile = { sha256: "", summarised: false, sealed: null, columns_withheld: [] };
  tensors.push({
    path: INLINE,
    kind: "patterns",
    access: "public",
    rows: patterns.length,
    ...noFile,
  });
}

/** The columns of a pattern table.
 * @param {Format.Pattern[]} patterns */
export function inlineCells(patterns) {
  /** @type {Map<string, any[]>} */
  const cells = new Map();
  for (const name of /** @type {const} */ (["label", "stratum", "count"])) {
    cells.set(
      name,
      patterns.map((row) => row[name]),
    );
  }
  for (const key of /** @type {const} */ (["decisions", "tests"])) {
    for (const id of Object.keys(patterns[0]?.[key] ?? {})) {
      cells.set(
        `${id}__decision`,
        patterns.map((row) => row[key]?.[id]),
      );
    }
  }
  return cells;
}
