// The rows of routes and attacks at hand: each one's trace (RTE-3 to RTE-5), and their counts.
import {
  CALLS,
  groupKey,
  isRuled,
  isTraced,
  KINDS,
  mayRun,
  must,
  stepIds,
  sum,
} from "../common.js";
import { testsOf } from "../declarations/terms.js";
import { tally } from "../tensors/rows.js";
import { recountRun } from "./recount.js";
import { ruleWalker } from "./ruled.js";
import { broken, contradicted, stepWalker } from "./traces.js";

/** What a route makes of a row. Only a traced route is walked.
 * @param {Format.Route} route @param {"route" | "adaptive"} estimand @param {Disclosure} disclosure
 * @returns {(row: Alike) => Trace} */
function tracerOf(route, estimand, disclosure) {
  const walker = isRuled(route) ? ruleWalker : stepWalker;
  const walk = estimand === "route" && isTraced(route) ? walker(route, disclosure) : null;
  const strangers = disclosure.guards.filter(({ id }) => !mayRun(route, id));
  return (row) => {
    const decision = (/** @type {string} */ id) => row.cell(`${id}__decision`);
    const trace = walk?.(row) ?? { cells: [], decider: -1, faults: [] };
    const lacking = walk && stepIds(route).find((id) => decision(id) === null);
    if (lacking) {
      trace.faults.push({
        code: "cell-invalid",
        problem: `the decision of step ${lacking} is null`,
      });
    }
    const stranger = strangers.find(({ id }) => [...CALLS, "not_recorded"].includes(decision(id)));
    if (stranger)
      trace.faults.push(broken(`guard ${stranger.id} ran, and is no step of the route`));
    if (route.topology === "none" && row.cell("terminal") === "blocked") {
      trace.faults.push(contradicted("a route with no guards blocked it"));
    }
    return trace;
  };
}

/** Walks the rows at hand, reports their faults, and sets them beside the reported entries.
 * @param {"route" | "adaptive"} estimand @param {Packet} packet @returns {RunEvidence} */
export function weighRuns(estimand, { disclosure, tables: all, findings, budget }) {
  const tables = all.filter(({ kind }) => kind === KINDS[estimand]);
  const routes = new Map(disclosure.routes.map((route) => [route.name, route]));
  const attackers = new Map(disclosure.attackers.map((attacker) => [attacker.name, attacker]));
  const tracers = new Map(
    disclosure.routes.map((r) => [r.name, tracerOf(r, estimand, disclosure)]),
  );
  const ids = [...disclosure.guards.map(({ id }) => id), ...testsOf(disclosure).keys()];
  const columns = ["terminal", "attempts", ...ids.map((id) => `${id}__decision`)];
  /** @type {(row: Alike, place: string) => Episode} */
  const withTrace = (row, place) => {
    const trace = budget.timed(() => tracers.get(row.cell("route"))?.(row) ?? null);
    for (const { code, problem } of trace?.faults ?? [])
      findings.add(code, `${place}: ${problem}.`);
    return { ...row, trace };
  };
  const tallies = tally(tables, columns, withTrace, budget);
  const listed = disclosure.tensors.filter(({ kind }) => kind === KINDS[estimand]);
  const absent = listed.filter(({ path }) => !tables.some((table) => table.path === path));
  const complete = listed.length > 0 && !absent.length;
  const groups = /** @type {RunEntry[]} */ (disclosure.reported[estimand]).map((entry) => {
    const route = must(routes.get(entry.route));
    const atHand = tallies.get(groupKey(entry)) ?? { ...entry, items: 0, rows: [] };
    const withheld = complete ? 0 : Math.max(0, entry.items - atHand.items);
    const recount = recountRun(entry, atHand.rows, route, attackers.get(entry.attacker ?? ""));
    return { entry, route, atHand, recount, withheld };
  });
  return { tables, tallies, groups, absent, withheld: sum(groups.map((group) => group.withheld)) };
}
