// Rows that are alike are checked and counted once.
import { cached, groupKey } from "../common.js";

const NAME_COLUMNS = ["label", "stratum", "route", "attacker", "version"];

/** Where a row is, unless its tensor was decrypted (SIG-10).
 * @type {(table: Table, row: number) => string} */
export const placeOf = ({ path, secret }, row) => (secret ? path : `${path}, row ${row + 1}`);

/** Numbers values in the order in which they are first seen. */
export function numbering() {
  const numbers = new Map();
  return (/** @type {unknown} */ value) => {
    const known = numbers.get(value);
    if (known !== undefined) return /** @type {number} */ (known);
    numbers.set(value, numbers.size);
    return numbers.size - 1;
  };
}

/** For each row, a number that it shares with the rows that have its cells in these columns.
 * @param {Table} table @param {string[]} columns */
function classify({ cells, rows }, columns) {
  const classes = new Int32Array(rows);
  for (const column of columns.map((name) => cells.get(name))) {
    if (!column) continue;
    const [numberCell, numberPair] = [numbering(), numbering()];
    for (let row = 0; row < rows; row++) {
      classes[row] = numberPair(numberCell(column[row]) * rows + classes[row]);
    }
  }
  return classes;
}

/** The tables' rows by group, with those that agree in `columns` taken together.
 * @template {Alike} Row @param {Table[]} tables @param {string[]} columns
 * @param {(alike: Alike, place: string) => Row} complete @param {Limits} budget */
export function tally(tables, columns, complete, budget) {
  /** @type {Map<string, Tally<Row>>} */
  const tallies = new Map();
  const numberCluster = numbering();
  for (const table of tables) {
    const { cells } = table;
    const [counts, clusters] = [cells.get("count"), cells.get("cluster")];
    /** @type {(Alike & {first: number})[]} */
    const found = [];
    classify(table, [...NAME_COLUMNS, ...columns]).forEach((at, row) => {
      found[at] ??= { first: row, count: 0, clusters: [], cell: (name) => cells.get(name)?.[row] };
      found[at].count += counts?.[row] ?? 1;
      if (clusters) found[at].clusters.push(numberCluster(clusters[row]));
    });
    for (const alike of found) {
      const [label, stratum, route, attacker, version] = NAME_COLUMNS.map(alike.cell);
      const names = { label, stratum, route, attacker, version };
      const group = cached(tallies, groupKey(names), () => ({ ...names, items: 0, rows: [] }));
      budget.bound("strata", tallies.size);
      group.items += alike.count;
      group.rows.push(complete(alike, placeOf(table, alike.first)));
    }
  }
  return tallies;
}

/** How many items of these rows a predicate holds for.
 * @type {<Row extends Alike>(rows: Row[], holds: (row: Row) => unknown) => number} */
export const countWhere = (rows, holds) =>
  rows.reduce((total, row) => (holds(row) ? total + row.count : total), 0);
