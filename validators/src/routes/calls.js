// OPS-2, OPS-3 and OPS-9: how often the guards were called, and how often they failed.
import {
  CALLS,
  guardOf,
  IMPOSSIBLE,
  isExempt,
  isOrdered,
  itemsOf,
  listedUnknowns,
  MISMATCH,
  mayRun,
  must,
  sum,
} from "../common.js";
import { countWhere } from "../tensors/rows.js";

const COUNTS = /** @type {const} */ (["calls", "errors", "timeouts"]);

/** What an entry of /operations is about, in words.
 * @param {{route: string | null, guard: string | null}} entry */
export const subjectOf = ({ route, guard }) =>
  [guard && `guard ${guard}`, route && `route ${route}`].filter(Boolean).join(" on ");

/** The static items that a guard was called on, or may have been.
 * @param {string} id @param {Disclosure} disclosure */
export function mayHaveSeen(id, disclosure) {
  const guard = guardOf(disclosure, id);
  const groups = disclosure.reported.static.filter(({ stratum }) => !isExempt(guard, stratum));
  return itemsOf(groups) - (listedUnknowns(disclosure, id).not_exposed ?? 0);
}

/** The withheld part of one of a route's maps, summed over some guards and over the entries that
 * give it. `isWhole` says that every entry with withheld rows does.
 * @param {RunGroup[]} groups @param {"blocked_by" | "blocked_by_failure" | "exposure"} map
 * @param {string[]} ids */
export function withheldIn(groups, map, ids) {
  const withheld = groups.filter((group) => group.withheld);
  const giving = withheld.filter(({ entry }) => entry[map]);
  const parts = giving.flatMap(({ entry, recount }) =>
    ids.map((id) => must(entry[map])[id] - must(recount[map])[id]),
  );
  return { count: sum(parts), isWhole: giving.length === withheld.length };
}

/** @param {RunGroup[]} groups @param {string[]} ids */
function recountCalls(groups, ids) {
  const rows = groups.flatMap(({ atHand }) => atHand.rows);
  /** @param {string[]} codes */
  const cells = (codes) =>
    sum(ids.map((id) => countWhere(rows, ({ cell }) => codes.includes(cell(`${id}__decision`)))));
  return { calls: cells(CALLS), errors: cells(["error"]), timeouts: cells(["timeout"]) };
}

/** @param {Format.Calls} entry @param {Packet} packet */
function checkStaticCalls({ guard, calls, errors, timeouts }, { disclosure, findings }) {
  const { error = 0, timeout = 0, not_recorded = 0 } = listedUnknowns(disclosure, must(guard));
  const called = mayHaveSeen(must(guard), disclosure) - not_recorded;
  const agrees = errors === error && timeouts === timeout && calls === called;
  findings.expect(agrees, MISMATCH, `/operations/calls miscounts guard ${guard}.`);
}

/** Whether a route's unseen rows can hold what is left of an entry's counts.
 * @param {Format.Calls} entry @param {Format.Route} route @param {RunGroup[]} groups
 * @param {string[]} ids @param {Disclosure} disclosure */
function fitsUnseenRows(entry, route, groups, ids, disclosure) {
  const found = recountCalls(groups, ids);
  const [calls, errors, timeouts] = COUNTS.map((key) => entry[key] - found[key]);
  const failures = errors + timeouts;
  const unseen = sum(groups.map(({ withheld }) => withheld));
  const closing = withheldIn(groups, "blocked_by_failure", ids);
  const exposure = withheldIn(groups, "exposure", ids);
  const failuresBlock =
    isOrdered(route) &&
    !route.block_if &&
    ids.every((id) => guardOf(disclosure, id).on_failure === "closed");
  return (
    Math.min(calls, errors, timeouts) >= 0 &&
    failures + withheldIn(groups, "blocked_by", ids).count <= calls &&
    calls <= unseen * ids.length &&
    closing.count <= failures &&
    (!exposure.isWhole || calls === exposure.count) &&
    (!closing.isWhole || !failuresBlock || failures === closing.count)
  );
}

/** Whether a whole route's counts fit its guards' entries.
 * @param {Format.Calls} entry @param {string[]} ids @param {Disclosure} disclosure */
function fitsGuards(entry, ids, { operations }) {
  const parts = operations.calls.filter(({ route, guard }) => route === entry.route && guard);
  return COUNTS.every((key) => {
    const total = sum(parts.map((part) => part[key]));
    return parts.length === ids.length ? entry[key] === total : entry[key] >= total;
  });
}

/** @param {Format.Route} route @param {Packet} packet */
function checkRouteCalls(route, { disclosure, evidence, findings }) {
  const groups = evidence.route.groups.filter((group) => group.route === route);
  const members = disclosure.guards.map(({ id }) => id).filter((id) => mayRun(route, id));
  const entries = disclosure.operations.calls.filter((entry) => entry.route === route.name);
  const isRecounted = groups.every(({ withheld }) => !withheld);
  for (const entry of entries) {
    const ids = entry.guard ? [entry.guard] : members;
    const message = `/operations/calls miscounts ${subjectOf(entry)}.`;
    if (isRecounted) {
      const found = recountCalls(groups, ids);
      findings.expect(
        COUNTS.every((key) => entry[key] === found[key]),
        MISMATCH,
        message,
      );
    } else {
      const fits = fitsUnseenRows(entry, route, groups, ids, disclosure);
      findings.expect(
        fits && (entry.guard || fitsGuards(entry, ids, disclosure)),
        IMPOSSIBLE,
        message,
      );
    }
  }
  for (const entry of entries.filter(({ guard, calls }) => guard && calls)) {
    const message = `Every call of ${subjectOf(entry)} failed.`;
    findings.expect(entry.calls !== entry.errors + entry.timeouts, "guard-always-failed", message);
  }
}

/** @param {Packet} packet */
export function checkCalls(packet) {
  const { operations, routes } = packet.disclosure;
  for (const entry of operations.calls) if (entry.route === null) checkStaticCalls(entry, packet);
  for (const route of routes) checkRouteCalls(route, packet);
}
