// CNT-5: whether some table of withheld items gives the reported counts, and what it leaves open.
import { addCounts, complement, describe, ENDS, exactly, isExact, must, sum } from "../common.js";
import { addFlow, Program, variablesOf } from "../solver/program.js";
import { countIn, everyCount, quantitiesOf, rateName } from "./recount.js";

/** @typedef {import("./recount.js").Quantity} Quantity */
/** @typedef {import("./machines.js").Machine} Machine */

/** An item's states as it passes the guards, and where no flag (0) or a flag (1) can take it.
 * @type {Record<string, string[][]>} */
const MOVES = {
  never: [["never"], []],
  waiting: [["waiting"], ["only", "first"]],
  only: [["only"], []],
  first: [["first"], ["several"]],
  several: [["several"], ["several"]],
};
const STARTS = ["never", "waiting"];
const FINAL = ["never", "only", "several"];
/** Whether each kind of cell is a sure flag, and whether a possible one. */
const CELLS = { flag: [1, 1], clear: [0, 0], unknown: [0, 1] };

/** The withheld part of each reported count, by its rate's name.
 * @param {StaticGroup} group @param {string[]} ids */
function remainders({ entry, recount }, ids) {
  const union = entry.union ?? (entry.all_miss && complement(entry.items, entry.all_miss));
  /** @type {Map<string, Count>} */
  const rest = new Map();
  for (const quantity of quantitiesOf(ids).filter(({ name }) => name !== "all_miss")) {
    const [count, found] = [countIn({ ...entry, union }, quantity), countIn(recount, quantity)];
    if (!count || !found) continue;
    rest.set(rateName(quantity), { low: count.low - found.low, high: count.high - found.high });
  }
  return rest;
}

/** Where every count is given and exact, each guard's flags split into the only flags of their
 * items, the first of several, and later ones. Null in any other case.
 * @param {StaticGroup} group @param {string[]} ids */
function splitFlags(group, ids) {
  const rest = remainders(group, ids);
  const { leave_one_out: others, prefix_union: prefixes } = group.entry;
  if (!others || !prefixes || ![...rest.values()].every(isExact)) return null;
  const count = (/** @type {string} */ name) => rest.get(name)?.low ?? 0;
  const union = count(rest.has("union") ? "union" : `prefix_union/${ids.at(-1)}`);
  const guards = ids.map((id, g) => {
    const residual = count(`prefix_union/${id}`) - count(`prefix_union/${ids[g - 1] ?? ""}`);
    const only = union - count(`leave_one_out/${id}`);
    return { residual, only, first: residual - only, later: count(`flagged/${id}`) - residual };
  });
  return { union, guards };
}

/** A table exists exactly when each first flag can be matched to a later one (spec/tool/bounds.md).
 * @param {NonNullable<ReturnType<typeof splitFlags>>} split @param {number} items */
function canMatch({ union, guards }, items) {
  let [begun, unmatched] = [0, 0];
  for (const { only, first, later } of guards) {
    if (only < 0 || first < 0 || later < 0 || later > begun) return false;
    unmatched = Math.max(0, unmatched - later) + first;
    begun += first;
  }
  return !unmatched && union <= items && union === sum(guards.map(({ residual }) => residual));
}

/** The withheld items as an integer flow, with the state of a route beside theirs if one is given.
 * @param {StaticGroup} group @param {Packet} packet @param {Machine} [machine] */
export function withheldFlow(group, { evidence, budget }, machine) {
  const { ids } = evidence.static;
  const rest = remainders(group, ids);
  const program = new Program(group.withheld, budget);
  const starts = STARTS.flatMap((low) => STARTS.map((high) => [low, high, machine?.start].join()));
  const layers = addFlow(program, starts, (state, g) => {
    const [low, high, routed] = state.split(",");
    const before = { low, high };
    const stay = { before, after: before, flags: { low: 0, high: 0 }, blocked: exactly(0) };
    if (g === ids.length) {
      if (!FINAL.includes(low) || !FINAL.includes(high)) return [];
      const outcomes = machine?.outcomes(Number(routed)) ?? [stay.blocked];
      return outcomes.map((blocked) => ({
        ...stay,
        blocked,
        to: /** @type {string | null} */ (null),
      }));
    }
    const hasUnknown = !isExact(rest.get(`flagged/${ids[g]}`) ?? exactly(0));
    return Object.entries(CELLS).flatMap(([cell, [sure, possible]]) => {
      if (cell === "unknown" && !hasUnknown) return [];
      const next = machine?.next(Number(routed), g, cell);
      const flags = { low: sure, high: possible };
      return MOVES[low][sure].flatMap((lowAfter) =>
        MOVES[high][possible].map((highAfter) => {
          const after = { low: lowAfter, high: highAfter };
          return { ...stay, after, flags, to: [lowAfter, highAfter, next].join() };
        }),
      );
    });
  });
  const ends = layers[ids.length] ?? [];

  /** The variables whose sum is one end of a quantity.
   * @param {Quantity} quantity @param {End} end */
  function terms({ name, index: g }, end) {
    const other = end === "low" ? "high" : "low";
    /** @typedef {(typeof layers)[0][0]} Edge */
    const isFirst = (/** @type {Edge} */ e) => e.flags[end] && e.before[end] === "waiting";
    /** @type {(edge: Edge, guard: number) => unknown} */
    const holds = must(
      {
        flagged: (/** @type {Edge} */ e) => e.flags[end],
        union: isFirst,
        prefix_union: isFirst,
        leave_one_out: (/** @type {Edge} */ e, /** @type {number} */ guard) =>
          isFirst(e) && !(guard === g && e.after[end] === "only"),
        residual: (/** @type {Edge} */ e) => e.flags[end] && STARTS.includes(e.before[other]),
        exclusive: (/** @type {Edge} */ e) =>
          e.flags[end] &&
          (e.before[other] === "never" ||
            (e.before[other] === "waiting" && e.after[other] === "only")),
      }[name],
    );
    const isOfAll = name === "union" || name === "leave_one_out";
    return layers.flatMap((edges, guard) => {
      const counts = isOfAll || guard === g || (name === "prefix_union" && guard < g);
      return counts ? variablesOf(edges, (edge) => holds(edge, guard)) : [];
    });
  }

  for (const quantity of quantitiesOf(ids)) {
    const count = rest.get(rateName(quantity));
    if (count) for (const end of ENDS) program.require(terms(quantity, end), count[end]);
  }
  const blocked = (/** @type {End} */ end) => variablesOf(ends, (edge) => edge.blocked[end]);
  return { program, terms, blocked };
}

/** @param {StaticGroup} group @param {Packet} packet */
export async function isPossible(group, packet) {
  const split = splitFlags(group, packet.evidence.static.ids);
  if (split) return canMatch(split, group.withheld);
  packet.onProgress?.(`Solving for ${describe(group.entry)}`);
  return withheldFlow(group, packet).program.isFeasible();
}

/** The withheld part of every quantity but `all_miss`, for a group that is possible.
 * @param {StaticGroup} group @param {Packet} packet */
async function withheldCounts(group, packet) {
  const { ids } = packet.evidence.static;
  const rest = remainders(group, ids);
  const split = splitFlags(group, ids);
  if (split) {
    for (const [g, { only, residual }] of split.guards.entries()) {
      rest.set(`exclusive/${ids[g]}`, exactly(only)).set(`residual/${ids[g]}`, exactly(residual));
    }
    return rest.set("union", exactly(split.union));
  }
  const open = quantitiesOf(ids).filter((q) => q.name !== "all_miss" && !rest.has(rateName(q)));
  const { program, terms } = withheldFlow(group, packet);
  // Goals of one end lie closer to each other, so they are solved together.
  const goals = ENDS.flatMap((end) => open.map((q) => ({ terms: terms(q, end), end })));
  const found = await program.extremes(goals, (at) =>
    packet.onProgress?.(`Solving for ${describe(group.entry)}: ${at + 1} of ${goals.length}`),
  );
  for (const [at, quantity] of open.entries()) {
    rest.set(rateName(quantity), { low: must(found[at]), high: must(found[open.length + at]) });
  }
  return rest;
}

/** A group's result: the recount, plus the tight range of whatever is withheld.
 * @param {StaticGroup} group @param {Packet} packet @returns {Promise<StaticResult>} */
export async function staticResult(group, packet) {
  const { entry, recount, withheld } = group;
  const names = { label: entry.label, stratum: entry.stratum, items: entry.items };
  if (!withheld) return { ...names, basis: "recomputed", ...recount };
  const rest = await withheldCounts(group, packet);
  rest.set("all_miss", complement(withheld, must(rest.get("union"))));
  const counts = everyCount(packet.evidence.static.ids, (quantity) =>
    addCounts([must(countIn(recount, quantity)), must(rest.get(rateName(quantity)))]),
  );
  return { ...names, basis: "attested", ...counts };
}
