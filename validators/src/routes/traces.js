// RTE-4, RTE-5 and the blocks of RTE-7: the walk of one row along a route's steps.
import { CALLS, EARLY_ENDINGS, FAILURES, guardOf, isExempt, isOrdered, must } from "../common.js";

/** @param {string} problem */
export const broken = (problem) => ({ code: "trace-breaks-route", problem });
/** @param {string} problem */
export const contradicted = (problem) => ({ code: "terminal-contradicts-trace", problem });
/** @param {Alike} row */
export const endsEarly = ({ cell }) => EARLY_ENDINGS.includes(cell("terminal"));

/** Whether a step's gate is `open`, `shut` or `unknown`.
 * @param {Format.Step} step @param {string | null} stratum @param {(id: string) => string} cellOf */
function gateOf({ when }, stratum, cellOf) {
  if (!when) return "open";
  const met = when.filter(({ strata }) => strata?.some((name) => name === stratum) ?? true);
  if (met.some(({ guard, decisions }) => !guard || decisions?.some((d) => d === cellOf(guard)))) {
    return "open";
  }
  return met.some(({ guard }) => guard && cellOf(guard) === "not_recorded") ? "unknown" : "shut";
}

/** @param {Format.Route} route @param {string[]} cells @param {Format.Guard[]} guards */
function deciderOf(route, cells, guards) {
  if (isOrdered(route)) return cells.findLastIndex((cell) => CALLS.includes(cell));
  if (cells.includes("flag")) return cells.indexOf("flag");
  return cells.findIndex((cell, at) => FAILURES.includes(cell) && guards[at].on_failure !== "open");
}

/** The walk of a traced route that has no rule.
 * @param {Format.Route} route @param {Disclosure} disclosure @returns {(row: Alike) => Trace} */
export function stepWalker(route, disclosure) {
  const steps = must(route.steps);
  const guards = steps.map(({ guard }) => guardOf(disclosure, guard));
  const ordered = isOrdered(route);
  return (row) => {
    const stratum = row.cell("stratum");
    /** @type {Map<string, string>} */
    const read = new Map();
    const faults = [];
    let [blocked, maybe, cut] = [false, false, false];
    for (const [at, step] of steps.entries()) {
      const { id, on_failure: onFailure } = guards[at];
      const gate = gateOf(step, stratum, (earlier) => must(read.get(earlier)));
      const canRun = gate !== "shut" && !cut && !(ordered && blocked);
      let cell = row.cell(`${id}__decision`);
      if (!canRun && (CALLS.includes(cell) || cell === "not_recorded")) {
        faults.push(broken(`guard ${id} ran where it cannot have`));
      }
      if (isExempt(guards[at], stratum)) cell = canRun ? "not_applicable" : "not_exposed";
      if (!cell || cell === "not_recorded") cell = canRun ? "not_recorded" : "not_exposed";
      if (canRun && gate === "open" && cell === "not_exposed") {
        if (endsEarly(row)) cut = ordered;
        else if (ordered && maybe) blocked = true;
        else faults.push(broken(`guard ${id} was due, and did not run`));
      }
      if (ordered && CALLS.includes(cell)) maybe = false;
      const [failed, flagBlocks] = [FAILURES.includes(cell), step.on_flag === "block"];
      blocked ||= (cell === "flag" && flagBlocks) || (failed && onFailure === "closed");
      maybe ||= failed && onFailure === null;
      maybe ||= cell === "not_recorded" && (flagBlocks || onFailure !== "open");
      read.set(id, cell);
    }
    const endsBlocked = row.cell("terminal") === "blocked";
    if (blocked && !endsBlocked) faults.push(contradicted("it was blocked, and ends otherwise"));
    if (endsBlocked && !blocked && !maybe) faults.push(contradicted("nothing blocked it"));
    const cells = [...read.values()];
    return { cells, faults, decider: endsBlocked ? deciderOf(route, cells, guards) : -1 };
  };
}
