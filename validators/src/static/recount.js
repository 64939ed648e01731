// CNT-1 and CNT-2: the static quantities, from rows.
import { addCounts, mapOf, must } from "../common.js";
import { testsOf } from "../declarations/terms.js";
import { tally } from "../tensors/rows.js";

export const JOINT = ["union", "all_miss"];
export const PER_GUARD = ["flagged", "leave_one_out", "prefix_union", "exclusive", "residual"];

/** A quantity, with the id and the index of its guard if it has one.
 * @typedef {{name: string, id?: string, index: number}} Quantity */

/** @param {string[]} ids @returns {Quantity[]} */
export const quantitiesOf = (ids) => [
  ...JOINT.map((name) => ({ name, index: -1 })),
  ...PER_GUARD.flatMap((name) => ids.map((id, index) => ({ name, id, index }))),
];

/** @param {Quantity} quantity */
export const rateName = ({ name, id }) => (id ? `${name}/${id}` : name);

/** A result's or an entry's count of a quantity; null if it is not given.
 * @type {(counts: any, quantity: Quantity) => Count | null} */
export const countIn = (counts, { name, id }) => (id ? counts[name]?.[id] : counts[name]) ?? null;

/** @param {string[]} ids @param {(quantity: Quantity) => Count} countOf @returns {StaticCounts} */
export const everyCount = (ids, countOf) =>
  /** @type {any} */ ({
    ...mapOf(JOINT, (name) => countOf({ name, index: -1 })),
    ...mapOf(PER_GUARD, (name) => mapOf(ids, (id, index) => countOf({ name, id, index }))),
  });

/** The tables' items by group and pattern.
 * @param {Table[]} tables @param {Packet} packet @returns {Map<string, Tally<Pattern>>} */
export function tallyPatterns(tables, { disclosure, budget }) {
  const columns = disclosure.guards.map(({ id }) => `${id}__decision`);
  const tests = [...testsOf(disclosure).keys()].map((id) => `${id}__decision`);
  /** @param {Alike} alike @returns {Pattern} */
  const withDecisions = ({ count, clusters, cell }) => {
    const decisions = columns.map(cell);
    const [sure, possible] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])];
    for (let g = 0; g < decisions.length; g++) {
      if (decisions[g] === "flag") sure.push(g);
      if (decisions[g] !== "clear" && decisions[g] !== "not_applicable") possible.push(g);
    }
    return { count, clusters, cell, decisions, sure, possible };
  };
  return tally(tables, [...columns, ...tests], withDecisions, budget);
}

/** @type {(guards: number[], g: number) => boolean} */
const hasOther = (guards, g) => guards.length > 1 || (guards.length === 1 && guards[0] !== g);

/** Each predicate, given the guards whose flags help it and those whose flags hurt it, in order.
 * @type {Record<string, (helps: number[], hurts: number[], g: number) => boolean>} */
const PREDICATES = {
  union: (helps) => helps.length > 0,
  all_miss: (_, hurts) => hurts.length === 0,
  flagged: (helps, _, g) => helps.includes(g),
  leave_one_out: (helps, _, g) => hasOther(helps, g),
  prefix_union: (helps, _, g) => helps.length > 0 && helps[0] <= g,
  exclusive: (helps, hurts, g) => !hasOther(hurts, g) && helps.includes(g),
  residual: (helps, hurts, g) => !(hurts.length > 0 && hurts[0] < g) && helps.includes(g),
};

/** Whether a pattern counts towards one end of a quantity.
 * @type {(quantity: Quantity, pattern: Pattern, end: End) => boolean} */
export const counts = ({ name, index }, { sure, possible }, end) =>
  end === "low" ? PREDICATES[name](sure, possible, index) : PREDICATES[name](possible, sure, index);

/** One end of a quantity. This is the inner loop of a large packet, so it is a plain one.
 * @param {Pattern[]} patterns @param {Quantity} quantity @param {End} end */
function countEnd(patterns, { name, index }, end) {
  const holds = PREDICATES[name];
  let total = 0;
  for (const { sure, possible, count } of patterns) {
    if (end === "low" ? holds(sure, possible, index) : holds(possible, sure, index)) total += count;
  }
  return total;
}

/** @type {(patterns: Pattern[], ids: string[]) => StaticCounts} */
export const recount = (patterns, ids) =>
  everyCount(ids, (quantity) => ({
    low: countEnd(patterns, quantity, "low"),
    high: countEnd(patterns, quantity, "high"),
  }));

/** @type {(strata: StaticResult[], ids: string[]) => StaticCounts} */
export const addStatic = (strata, ids) =>
  everyCount(ids, (quantity) => addCounts(strata.map((result) => must(countIn(result, quantity)))));

/** How many cells of each code each guard has, in the order of the guards.
 * @param {Iterable<Tally<Pattern>>} tallies @param {string[]} ids */
export function countCodes(tallies, ids) {
  /** @type {Record<string, number>[]} */
  const codes = ids.map(() => ({}));
  for (const { decisions, count } of [...tallies].flatMap(({ rows }) => rows)) {
    for (const [g, code] of decisions.entries()) codes[g][code] = (codes[g][code] ?? 0) + count;
  }
  return codes;
}
