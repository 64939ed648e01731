// RUL-10 and RUL-11: what each route would block of the static items.
import {
  addCounts,
  cached,
  countText,
  describe,
  ENDS,
  groupKey,
  guardOf,
  IMPOSSIBLE,
  isExempt,
  MISMATCH,
  must,
  same,
  sameSet,
  stepIds,
  VERDICTS,
} from "../common.js";
import { blocks } from "../declarations/terms.js";
import { countWhere } from "../tensors/rows.js";
import { routeMachine } from "./machines.js";
import { withheldFlow } from "./withheld.js";

/** @param {Format.Route} route */
export const hasStaticCount = ({ steps, topology }) => steps !== null || topology === "none";

/** Whether a route blocks on a flag of any of its steps.
 * @param {Format.Route} route */
const isAnyFlag = ({ block_if: rule, steps }) =>
  !rule && (steps ?? []).every(({ when, on_flag }) => !when && on_flag === "block");

/** Whether a route blocks on a flag of any declared guard, so that it blocks the union.
 * @type {(route: Format.Route, disclosure: Disclosure) => boolean} */
export const isAnyGuard = (route, { guards }) =>
  isAnyFlag(route) &&
  sameSet(
    stepIds(route),
    guards.map(({ id }) => id),
  );

/** A test of whether a route surely (`low`) or possibly (`high`) blocks a pattern.
 * @param {Format.Route} route @param {Disclosure} disclosure
 * @returns {(pattern: Pattern, end: End) => boolean} */
export function blockedBy(route, disclosure) {
  const { block_if: rule } = route;
  if (isAnyGuard(route, disclosure)) {
    return ({ sure, possible }, end) => (end === "low" ? sure : possible).length > 0;
  }
  if (rule) {
    return ({ cell }, end) =>
      blocks(rule, cell("stratum"), ({ column, guards, towards }) => {
        if (guards.some((id) => isExempt(guardOf(disclosure, id), cell("stratum"))))
          return !towards;
        return VERDICTS.includes(cell(column))
          ? (cell(column) === "flag") === towards
          : end === "high";
      });
  }
  const machines = new Map();
  return ({ cell, decisions }, end) => {
    const stratum = cell("stratum");
    const machine = cached(machines, stratum, () => routeMachine(route, stratum, disclosure));
    const state = decisions.reduce((before, code, guard) => {
      const kind = VERDICTS.includes(code) ? code : "unknown";
      return machine.next(before, guard, kind);
    }, machine.start);
    return machine.outcomes(state)[0][end] === 1;
  };
}

/** @param {Format.Route} route @param {StaticGroup} group @param {Packet} packet */
export function blockedAtHand(route, { atHand }, { disclosure, budget }) {
  const holds = blockedBy(route, disclosure);
  const [low, high] = budget.timed(() =>
    ENDS.map((end) => countWhere(atHand.rows, (pattern) => holds(pattern, end))),
  );
  return { low, high };
}

/** @param {Format.Route} route @param {StaticGroup} group @param {Packet} packet */
function flowThrough(route, group, packet) {
  packet.onProgress?.(`Solving for ${describe({ ...group.entry, route: route.name })}`);
  return withheldFlow(group, packet, routeMachine(route, group.entry.stratum, packet.disclosure));
}

/** The reported union, where that is what a route blocks.
 * @type {(route: Format.Route, group: StaticGroup, packet: Packet) => Count | null} */
const asUnion = (route, { entry }, { disclosure }) =>
  isAnyGuard(route, disclosure) ? entry.union : null;

/** @param {Format.ReportedStack} entry @param {Format.Route} route @param {StaticGroup} group
 * @param {Packet} packet */
async function checkStack(entry, route, group, packet) {
  const { findings } = packet;
  const found = blockedAtHand(route, group, packet);
  const claim = `Of ${describe(entry)}, ${countText(entry.blocked)} are said to be blocked`;
  if (!group.withheld) {
    const message = `${claim}; the rows give ${countText(found)}.`;
    return findings.expect(same(found, entry.blocked), MISMATCH, message);
  }
  const message = `${claim}, which no set of items with the static counts gives.`;
  const union = asUnion(route, group, packet);
  if (union) return findings.expect(same(union, entry.blocked), IMPOSSIBLE, message);
  const { program, blocked } = flowThrough(route, group, packet);
  for (const end of ENDS) program.require(blocked(end), entry.blocked[end] - found[end]);
  return findings.expect(await program.isFeasible(), IMPOSSIBLE, message);
}

/** @param {Packet} packet */
export async function checkStacks(packet) {
  const { disclosure, evidence } = packet;
  const groups = new Map(evidence.static.groups.map((group) => [groupKey(group.entry), group]));
  const routes = new Map(disclosure.routes.map((route) => [route.name, route]));
  for (const entry of disclosure.reported.stacks ?? []) {
    const group = must(groups.get(groupKey({ ...entry, route: null })));
    await checkStack(entry, must(routes.get(entry.route)), group, packet);
  }
}

/** What a route blocks of each group of a sound packet, in the order of /reported/static.
 * @param {Format.Route} route @param {Packet} packet */
export async function stackCounts(route, packet) {
  const stacks = packet.disclosure.reported.stacks ?? [];
  const listed = new Map(stacks.map((entry) => [groupKey(entry), entry.blocked]));
  const counts = [];
  for (const group of packet.evidence.static.groups) {
    const known = listed.get(groupKey({ ...group.entry, route: route.name }));
    counts.push(known ?? asUnion(route, group, packet) ?? (await tightCount(route, group, packet)));
  }
  return counts;
}

/** @param {Format.Route} route @param {StaticGroup} group @param {Packet} packet */
async function tightCount(route, group, packet) {
  const found = blockedAtHand(route, group, packet);
  if (!group.withheld || !route.steps) return found;
  const { program, blocked } = flowThrough(route, group, packet);
  const goals = ENDS.map((end) => ({ terms: blocked(end), end }));
  const [low, high] = (await program.extremes(goals)).map(must);
  return addCounts([found, { low, high }]);
}
