// TEN-6, TEN-8 and TEN-9: the cells of one tensor.
import { must } from "../common.js";
import { COMPARISONS } from "../declarations/terms.js";
import { placeOf } from "./rows.js";

/** A test of whether a column allows a cell.
 * @param {Column} column @returns {(cell: any) => boolean} */
function allowedBy({ name, type, nullable, values, pattern, minimum = -Infinity }) {
  const form = new RegExp(pattern ?? (name === "item_id" ? "[^]" : ""));
  const isNumber = type === "INT" ? Number.isSafeInteger : Number.isFinite;
  return (cell) => {
    if (cell === null) return nullable;
    if (type === "STRING") return values?.includes(cell) ?? form.test(cell);
    return isNumber(cell) && cell >= minimum;
  };
}

/** @param {Format.Guard} guard @param {Table} table @param {Map<string, Column>} layout
 * @param {Findings} findings */
function checkGuard({ id, not_applicable, operating_point: point }, table, layout, findings) {
  const { cells, kind } = table;
  const decisions = cells.get(`${id}__decision`);
  if (!decisions) return;
  const isAllowed = allowedBy(must(layout.get(`${id}__decision`)));
  /** @type {(holds: (cell: string, row: number) => boolean, code: string, problem: string) => void} */
  const expectEvery = (holds, code, problem) => {
    const row = decisions.findIndex((cell, at) => !holds(cell, at) && isAllowed(cell));
    if (row >= 0) findings.add(code, `${placeOf(table, row)}: guard ${id} ${problem}.`);
  };
  const [exempt, strata] = [new Set(not_applicable), must(cells.get("stratum"))];
  expectEvery(
    (decision, row) =>
      (decision === "not_applicable") === exempt.has(strata[row]) ||
      (kind === "routes" && (decision === null || decision === "not_exposed")),
    "applicability-mismatch",
    "must be not_applicable in its declared strata, and only there",
  );
  const scores = cells.get(`${id}__score`);
  if (!scores || !point?.operator || point.threshold === null) return;
  const flags = COMPARISONS[point.operator];
  const isNarrow = table.narrow.includes(`${id}__score`);
  const threshold = isNarrow ? Math.fround(point.threshold) : point.threshold;
  expectEvery(
    (decision, row) =>
      scores[row] === null || decision !== (flags(scores[row], threshold) ? "clear" : "flag"),
    "score-contradicts-decision",
    "did not decide as its score and threshold say",
  );
}

/** @param {Table} table @param {Map<string, Column>} layout @param {Packet} packet */
export function checkCells(table, layout, { disclosure, findings }) {
  for (const [name, column] of table.cells) {
    const isAllowed = allowedBy(must(layout.get(name)));
    const row = column.findIndex((cell) => !isAllowed(cell));
    if (row >= 0) findings.add("cell-invalid", `${placeOf(table, row)}: ${name} is not allowed.`);
  }
  for (const guard of disclosure.guards) checkGuard(guard, table, layout, findings);
}
