// RTE-11: whether some withheld rows give a route's maps, or an attack's success by attempts.
import {
  CALLS,
  EARLY_ENDINGS,
  exactly,
  FAILURES,
  guardOf,
  isExempt,
  isRuled,
  isTraced,
  must,
  stepIds,
  sum,
} from "../common.js";
import { addFlow, Program, variablesOf } from "../solver/program.js";
import { successAt, successCurve } from "./recount.js";

/** The withheld rows' counts at one step. `calls` is null where exposure is not reported.
 * @typedef {{guard: Format.Guard, exempt: boolean, flags: number, failures: number, calls: number | null}} Step */
/** @typedef {{items: number, early: number, steps: Step[]}} Rest */

/** @param {RunGroup} group @param {Format.ReportedBreaches[]} points */
function givesCurve({ entry, atHand, recount, withheld }, points) {
  const known = successCurve(atHand.rows);
  const attempts = [...new Set([...points, ...known].map((point) => point.attempts))];
  const rest = attempts
    .sort((a, b) => a - b)
    .map((within) => {
      const [all, found] = [successAt(points, within), successAt(known, within)];
      return { low: all.low - found.low, high: all.high - found.high };
    });
  const last = rest[rest.length - 1];
  // An unsafe row with no attempts is never in `low`, and is in `high` from the first attempt.
  const undated = entry.unsafe.low - recount.unsafe.low - last.low;
  const rises = rest.every(({ low, high }, at) => {
    const before = rest[at - 1] ?? { low: 0, high: undated };
    return low >= before.low && high - before.high >= low - before.low;
  });
  const hasAttempts = recount.by_attempts !== null || undated < withheld;
  return (
    rises && undated >= 0 && last.high === entry.unsafe.high - recount.unsafe.high && hasAttempts
  );
}

/** RTE-19.
 * @param {RunGroup} group @param {Count} stopped */
function givesStoppedShort({ entry, recount }, stopped) {
  const found = recount.stopped_short ?? exactly(0);
  const [low, high] = [stopped.low - found.low, stopped.high - found.high];
  const ended = (/** @type {RunEntry} */ { terminals }) => terminals.blocked + terminals.safe;
  return low >= 0 && low <= high && high <= ended(entry) - ended(recount);
}

/** Whether each step's calls are within what the topology lets reach it.
 * @param {Format.Route} route @param {Rest} rest */
function fitsExposure(route, { items, early, steps }) {
  const isChain = route.topology === "sequential" && !isRuled(route);
  const mustCall = isChain || (route.topology === "parallel" && !route.cancel);
  let [most, least] = [items, mustCall ? items - early : 0];
  for (const { calls, flags, failures } of steps.filter(({ exempt }) => !exempt)) {
    if (calls === null) continue;
    if (calls < least || calls > most) return false;
    if (isChain) [most, least] = [calls - flags - failures, least - flags - failures];
  }
  return true;
}

/** Lets the rows flow through a gated route. A state says which later gates an item has opened.
 * @param {Format.Step[]} gates @param {string | null} stratum @param {Rest} rest @param {Limits} budget */
function flowsThroughGates(gates, stratum, { items, early, steps }, budget) {
  const conditions = gates.map(({ when }) =>
    when?.filter(({ strata }) => strata?.some((name) => name === stratum) ?? true),
  );
  const start = conditions.map((when) => Number(when?.some(({ guard }) => !guard) ?? true));
  const program = new Program(items, budget);
  const layers = addFlow(program, [start.join("")], (open, at) => {
    /** @type {(cell: string, end: string) => {cell: string, end: string, to: string | null}} */
    const leave = (cell, end) => ({ cell, end, to: null });
    if (at === steps.length) return [leave("", "passed")];
    const { guard, exempt } = steps[at];
    /** @param {string} cell */
    const goOn = (cell) => {
      const opens = (/** @type {Format.Condition} */ condition) =>
        condition.guard === guard.id && condition.decisions?.some((code) => code === cell);
      const later = [...open.slice(1)].map((bit, n) =>
        conditions[at + 1 + n]?.some(opens) ? 1 : bit,
      );
      return { cell, end: "", to: later.join("") };
    };
    if (open[0] === "0") return [goOn("not_exposed")];
    if (exempt) return [goOn("not_applicable")];
    return [
      leave("not_exposed", "cut"),
      goOn("clear"),
      gates[at].on_flag === "block" ? leave("flag", "flags") : goOn("flag"),
      ...(guard.on_failure === "open" ? [] : [leave("error", "failures")]),
      ...(guard.on_failure === "closed" ? [] : FAILURES.map(goOn)),
    ];
  });
  for (const [at, step] of steps.entries()) {
    for (const end of /** @type {const} */ (["flags", "failures"])) {
      program.require(
        variablesOf(layers[at], (edge) => edge.end === end),
        step[end],
      );
    }
    if (step.calls === null) continue;
    program.require(
      variablesOf(layers[at], ({ cell }) => CALLS.includes(cell)),
      step.calls,
    );
  }
  program.require(
    variablesOf(layers.flat(), ({ end }) => end === "cut"),
    0,
    early,
  );
  return program.isFeasible();
}

/** @param {RunGroup} group @param {Packet} packet */
async function givesMaps({ entry, route, recount, withheld }, { disclosure, budget }) {
  const { blocked_by: flags, blocked_by_failure: failures, exposure } = entry;
  if (!recount.blocked_by || (exposure && !recount.exposure)) return false;
  const steps = stepIds(route).map((id) => ({
    guard: guardOf(disclosure, id),
    exempt: isExempt(guardOf(disclosure, id), entry.stratum),
    flags: must(flags)[id] - must(recount.blocked_by)[id],
    failures: must(failures)[id] - must(recount.blocked_by_failure)[id],
    calls: exposure && exposure[id] - must(recount.exposure)[id],
  }));
  const isSound = steps.every(
    (step) =>
      step.flags >= 0 &&
      step.failures >= 0 &&
      step.flags + step.failures <= (step.calls ?? Infinity) &&
      !(step.exempt && (step.calls || step.flags || step.failures)) &&
      !(step.guard.on_failure === "open" && step.failures),
  );
  const blocked = entry.terminals.blocked - recount.terminals.blocked;
  if (!isSound || sum(steps.map((step) => step.flags + step.failures)) !== blocked) return false;
  const early = sum(EARLY_ENDINGS.map((name) => entry.terminals[name] - recount.terminals[name]));
  const rest = { items: withheld, early, steps };
  if (route.topology !== "gated") return fitsExposure(route, rest);
  return flowsThroughGates(must(route.steps), entry.stratum, rest, budget);
}

/** @param {RunGroup} group @param {Packet} packet */
export async function isPossibleRun(group, packet) {
  const { entry, route } = group;
  if (entry.stopped_short && !givesStoppedShort(group, entry.stopped_short)) return false;
  if (entry.by_attempts) return givesCurve(group, entry.by_attempts);
  if (entry.blocked_by) return givesMaps(group, packet);
  const applies = (/** @type {string} */ id) =>
    !isExempt(guardOf(packet.disclosure, id), entry.stratum);
  const isRoute = !Object.hasOwn(entry, "by_attempts");
  return !(isRoute && isTraced(route) && entry.terminals.blocked && !stepIds(route).some(applies));
}
