// OPS-4, OPS-5, OPS-8 and OPS-10: the reported latency and cost, against the values at hand.
import { IMPOSSIBLE, itemsOf, MISMATCH, must, rowsOf, sum } from "../common.js";
import { mayHaveSeen, subjectOf, withheldIn } from "./calls.js";

const PERCENTILES = /** @type {const} */ ([
  ["median_ms", 50n],
  ["p95_ms", 95n],
  ["p99_ms", 99n],
]);
const COLUMNS = { latency: "latency_ms", cost: "cost" };
const NOT_CALLED = [null, undefined, "not_exposed", "not_applicable"];
const TOLERANCE = 1e-9;

/** @param {string | null} route */
const kindFor = (route) => (route === null ? "decisions" : "routes");

/** An entry's values at hand.
 * @param {Format.Latency | Format.Cost} entry @param {string} column @param {Table[]} tables
 * @returns {number[]} */
function valuesOf({ route, guard }, column, tables) {
  const ofKind = tables.filter(({ kind }) => kind === kindFor(route));
  return ofKind.flatMap(({ cells }) => {
    const [routes, decisions] = [cells.get("route"), cells.get(`${guard}__decision`)];
    return (cells.get(guard ? `${guard}__${column}` : column) ?? []).filter(
      (value, row) =>
        value !== null &&
        (routes?.[row] ?? null) === route &&
        !(guard && NOT_CALLED.includes(decisions?.[row])),
    );
  });
}

/** An entry's unseen rows, and the most values that it can have.
 * @param {Format.Latency | Format.Cost} entry @param {number} atHand @param {Packet} packet */
function roomOf({ route, guard }, atHand, { disclosure, tables, evidence }) {
  if (route === null) {
    const rows = rowsOf(tables.filter(({ kind }) => kind === "decisions"));
    const unseen = Math.max(0, itemsOf(disclosure.reported.static) - rows);
    return { unseen, most: Math.min(atHand + unseen, mayHaveSeen(must(guard), disclosure)) };
  }
  const groups = evidence.route.groups.filter(({ entry }) => entry.route === route);
  const unseen = sum(groups.map(({ withheld }) => withheld));
  const exposure = guard ? withheldIn(groups, "exposure", [guard]) : null;
  return { unseen, most: atHand + (exposure?.isWhole ? exposure.count : unseen) };
}

/** OPS-10: the rows of the tensors that leave out a cost entry's column.
 * @param {Format.Latency | Format.Cost} entry @param {Disclosure} disclosure */
function rowsWithoutCost({ route, guard }, { tensors }) {
  const column = guard ? `${guard}__cost` : "cost";
  const ofKind = tensors.filter(({ kind }) => kind === kindFor(route));
  return rowsOf(ofKind.filter((tensor) => tensor.columns_withheld.includes(column)));
}

/** Whether the values at hand and some further ones, `measured` in all, give the percentiles.
 * @param {Format.Latency} entry @param {number[]} values */
function givesPercentiles(entry, values) {
  const count = (/** @type {(value: number) => boolean} */ holds) => values.filter(holds).length;
  // Each distinct percentile takes up the ranks from its first to its last, and those between
  // two of them must have room for the values at hand that lie between.
  let [taken, previous] = [0, -Infinity];
  for (const [key, percent] of PERCENTILES) {
    const [value, rank] = [entry[key], Number((percent * BigInt(entry.measured) + 99n) / 100n)];
    if (value < previous) return false;
    if (value > previous) {
      taken += count((other) => other > previous && other < value);
      if (taken >= rank) return false;
      taken += count((other) => other === value);
    }
    [taken, previous] = [Math.max(taken, rank), value];
  }
  return taken + count((other) => other > previous) <= entry.measured;
}

/** Checks one entry, and says whether it is attested.
 * @param {"latency" | "cost"} list @param {Format.Latency | Format.Cost} entry @param {Packet} packet */
function checkMeasure(list, entry, packet) {
  const { findings } = packet;
  const values = valuesOf(entry, COLUMNS[list], packet.tables);
  const room = roomOf(entry, values.length, packet);
  const leftOut = list === "cost" ? rowsWithoutCost(entry, packet.disclosure) : 0;
  const unseen = room.unseen + leftOut;
  const most = leftOut ? values.length + unseen : room.most;
  const message = `/operations/${list} does not agree with the values of ${subjectOf(entry)}.`;
  const further = entry.measured - values.length;
  if (further < 0 || entry.measured > most) {
    findings.add(unseen ? IMPOSSIBLE : MISMATCH, message);
  } else if ("total" in entry) {
    const excess = entry.total - sum(values);
    const close = Math.abs(excess) <= TOLERANCE * sum(values) && Number.isFinite(excess);
    findings.expect(close || (further && excess > 0), MISMATCH, message);
  } else {
    findings.expect(givesPercentiles(entry, values), further ? IMPOSSIBLE : MISMATCH, message);
  }
  return unseen > 0;
}

/** @param {Packet} packet */
export function checkMeasures(packet) {
  const { disclosure, evidence, findings } = packet;
  const isRecomputed = Object.values(evidence).every(({ withheld }) => !withheld);
  for (const list of /** @type {const} */ (["latency", "cost"])) {
    const attested = (disclosure.operations[list] ?? []).map((e) => checkMeasure(list, e, packet));
    if (isRecomputed && attested.includes(true)) {
      findings.add("operations-attested", `The rows at hand cannot confirm the ${list}.`);
    }
  }
}
