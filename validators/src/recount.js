// CNT-1 and CNT-2: the static quantities, from rows.
import { groupKey, itemsOf, sum, UNKNOWN_CODES } from "./common.js";

export const JOINT = ["union", "all_miss"];
export const PER_GUARD = ["flagged", "leave_one_out", "prefix_union", "exclusive", "residual"];

/** The tables' groups by key, each with how many items have each pattern of decisions. */
export function tally(tables, ids) {
  const groups = new Map();
  for (const { cells, rows } of tables) {
    const [labels, strata, counts] = ["label", "stratum", "count"].map((name) => cells.get(name));
    const decisions = ids.map((id) => cells.get(`${id}__decision`));
    for (let row = 0; row < rows; row++) {
      const names = { label: labels[row], stratum: strata[row] };
      const key = groupKey(names);
      if (!groups.has(key)) groups.set(key, { ...names, items: 0, patterns: new Map() });
      const group = groups.get(key);
      const pattern = decisions.map((column) => column[row]).join();
      const count = counts?.[row] ?? 1;
      group.items += count;
      group.patterns.set(pattern, (group.patterns.get(pattern) ?? 0) + count);
    }
  }
  return groups;
}

/** A result whose every range is `rangeOf(quantity, id, index)`. */
function everyRange(ids, rangeOf) {
  const perGuard = (name) => Object.fromEntries(ids.map((id, g) => [id, rangeOf(name, id, g)]));
  return Object.fromEntries([
    ...JOINT.map((name) => [name, rangeOf(name)]),
    ...PER_GUARD.map((name) => [name, perGuard(name)]),
  ]);
}

/** A result's range for a quantity, and guard if it has one; null if that is not given. */
export const rangeIn = (result, name, id) => (id ? (result[name]?.[id] ?? null) : result[name]);

// Each predicate, given the guards whose flags help it and those whose flags hurt it.
// `low` takes sure flags as the first and possible flags as the second; `high` the reverse.
const PREDICATES = {
  union: (helps) => helps.length > 0,
  all_miss: (_, hurts) => hurts.length === 0,
  flagged: (helps, _, g) => helps.includes(g),
  leave_one_out: (helps, _, g) => helps.some((other) => other !== g),
  prefix_union: (helps, _, g) => helps.some((other) => other <= g),
  exclusive: (helps, hurts, g) => helps.includes(g) && !hurts.some((other) => other !== g),
  residual: (helps, hurts, g) => helps.includes(g) && !hurts.some((other) => other < g),
};

export function recount({ label, stratum, items, patterns }, ids) {
  const rows = [...patterns].map(([pattern, count]) => {
    const cells = pattern.split(",");
    const guardsWith = (codes) => [...ids.keys()].filter((g) => codes.includes(cells[g]));
    return { count, sure: guardsWith(["flag"]), possible: guardsWith(["flag", ...UNKNOWN_CODES]) };
  });
  const count = (holds) => sum(rows.filter(holds).map((row) => row.count));
  const ranges = everyRange(ids, (name, _, g) => ({
    low: count(({ sure, possible }) => PREDICATES[name](sure, possible, g)),
    high: count(({ sure, possible }) => PREDICATES[name](possible, sure, g)),
  }));
  return { label, stratum, items, basis: "recomputed", ...ranges };
}

/** How many cells of each code each guard has, in the order of the guards. */
export function countCodes(groups, ids) {
  const codes = ids.map(() => ({}));
  for (const { patterns } of groups.values()) {
    for (const [pattern, count] of patterns) {
      const cells = pattern.split(",");
      codes.forEach((counts, g) => (counts[cells[g]] = (counts[cells[g]] ?? 0) + count));
    }
  }
  return codes;
}

/** The results, with a total before the strata of each label that has them. */
export function withTotals(results, ids) {
  return [...new Set(results.map(({ label }) => label))].flatMap((label) => {
    const strata = results.filter((result) => result.label === label);
    if (strata[0].stratum === null) return strata;
    const ranges = everyRange(ids, (name, id) => {
      const total = (end) => sum(strata.map((result) => rangeIn(result, name, id)[end]));
      return { low: total("low"), high: total("high") };
    });
    return [{ ...strata[0], stratum: null, items: itemsOf(strata), ...ranges }, ...strata];
  });
}
