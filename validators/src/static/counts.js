// CNT-4 to CNT-8 and RTE-16: the reported static counts, against the tensors at hand.
import {
  complement,
  countText,
  describe,
  groupKey,
  IMPOSSIBLE,
  isCounted,
  isExact,
  isExempt,
  listedUnknowns,
  MISMATCH,
  must,
  rowsOf,
  same,
  sum,
  UNKNOWN_CODES,
} from "../common.js";
import { testsOf } from "../declarations/terms.js";
import { countCodes, countIn, quantitiesOf, rateName, recount, tallyPatterns } from "./recount.js";
import { isPossible } from "./withheld.js";

/** What the tensors at hand hold, and how much they leave to the publisher's word.
 * @param {Packet} packet @returns {StaticEvidence} */
export function weighStatic(packet) {
  const { disclosure, tables } = packet;
  const ids = disclosure.guards.map(({ id }) => id);
  const tallies = tallyPatterns(tables.filter(isCounted), packet);
  const counted = disclosure.tensors.filter(isCounted);
  const absent = counted.filter(({ path }) => !tables.some((table) => table.path === path));
  const complete = counted.length > 0 && !absent.length;
  const groups = disclosure.reported.static.map((entry) => {
    const atHand = tallies.get(groupKey(entry)) ?? { ...entry, items: 0, rows: [] };
    const withheld = complete ? 0 : Math.max(0, entry.items - atHand.items);
    return { entry, atHand, recount: recount(atHand.rows, ids), withheld };
  });
  const withheld = sum(groups.map((group) => group.withheld));
  const codes = countCodes(tallies.values(), ids);
  return { ids, tallies, groups, absent, complete, withheld, codes };
}

/** CNT-4 and CNT-5.
 * @param {StaticGroup} group @param {Packet} packet */
export async function checkGroup(group, packet) {
  const { entry, atHand, withheld } = group;
  const { findings, evidence } = packet;
  const { items, union, all_miss: allMiss } = entry;
  if (withheld) {
    if (union && allMiss && !same(complement(items, union), allMiss)) {
      findings.add(MISMATCH, `In ${describe(entry)}, all_miss is not the items less the union.`);
    } else if (!(await isPossible(group, packet))) {
      findings.add(IMPOSSIBLE, `No set of items gives all of the counts of ${describe(entry)}.`);
    }
    return;
  }
  /** @type {(name: string, reported: string | number, found: string | number) => void} */
  const differs = (name, reported, found) =>
    findings.add(
      MISMATCH,
      `In ${describe(entry)}, ${name} is ${reported}; the rows give ${found}.`,
    );
  if (items !== atHand.items) differs("items", items, atHand.items);
  for (const quantity of quantitiesOf(evidence.static.ids)) {
    const [reported, found] = [countIn(entry, quantity), must(countIn(group.recount, quantity))];
    if (reported && !same(reported, found)) {
      differs(rateName(quantity), countText(reported), countText(found));
    }
  }
}

/** How many items of these tables have each group and pattern.
 * @param {Table[]} tables @param {Packet} packet */
function patternCounts(tables, packet) {
  const tests = [...testsOf(packet.disclosure).keys()].map((id) => `${id}__decision`);
  /** @type {Record<string, number>} */
  const counts = {};
  for (const [group, { rows }] of tallyPatterns(tables, packet)) {
    for (const { decisions, cell, count } of rows) {
      const key = [group, ...decisions, ...tests.map(cell)].join();
      counts[key] = (counts[key] ?? 0) + count;
    }
  }
  return counts;
}

/** CNT-6.
 * @param {Packet} packet */
function checkRows(packet) {
  const { disclosure, tables, evidence, findings } = packet;
  const { absent, complete, withheld } = evidence.static;
  if (absent.length) {
    const atLeast = absent.some(({ kind, rows }) => kind === "patterns" && rows);
    const agrees = atLeast ? withheld >= rowsOf(absent) : withheld === rowsOf(absent);
    const message = "The withheld items are not the rows of the tensors that are not at hand.";
    findings.expect(agrees, MISMATCH, message);
  }
  const summarised = disclosure.tensors.filter((tensor) => tensor.summarised);
  if (!complete || !summarised.length) return;
  const released = tables.filter(({ kind, access }) => kind === "patterns" && access === "public");
  const summary = patternCounts(released, packet);
  const atHand = tables.filter((table) => table.summarised);
  const agrees =
    rowsOf(summarised) === sum(Object.values(summary)) &&
    (atHand.length < summarised.length || same(patternCounts(atHand, packet), summary));
  findings.expect(agrees, MISMATCH, "The public patterns are not those of the summarised tensors.");
}

/** CNT-7.
 * @param {Packet} packet */
function checkPopulation({ disclosure: { population, reported }, findings }) {
  /** @param {Format.Group[]} groups */
  const sizes = (groups) => Object.fromEntries(groups.map((g) => [groupKey(g), g.items]));
  const agrees = same(sizes(population.static?.groups ?? []), sizes(reported.static));
  findings.expect(agrees, MISMATCH, "/population/static does not have the reported groups.");
}

/** CNT-8, and TEN-8 for reported counts.
 * @param {Format.Guard} guard @param {Record<string, number>} found @param {Packet} packet */
function checkGuard(guard, found, { disclosure, evidence, findings }) {
  const { id } = guard;
  const listed = listedUnknowns(disclosure, id);
  const extra = UNKNOWN_CODES.map((code) => (listed[code] ?? 0) - (found[code] ?? 0));
  const entries = disclosure.reported.static;
  const width = sum(entries.map(({ flagged }) => flagged[id].high - flagged[id].low));
  const agrees = evidence.static.complete
    ? extra.every((cells) => cells === 0)
    : extra.every((cells) => cells >= 0) && sum(Object.values(listed)) === width;
  findings.expect(agrees, MISMATCH, `/missingness/static miscounts guard ${id}.`);
  if (entries.some(({ stratum, flagged }) => isExempt(guard, stratum) && flagged[id].high)) {
    findings.add("applicability-mismatch", `Guard ${id} flags where it does not apply.`);
  }
}

/** RTE-16.
 * @param {Packet} packet */
function checkHidden({ evidence, findings }) {
  const { ids, groups, codes } = evidence.static;
  const hidden = ids.filter((_, g) => codes[g].not_exposed);
  if (!hidden.length) return;
  const others = UNKNOWN_CODES.filter((code) => code !== "not_exposed");
  const isAlone = !codes.some((found) => others.some((code) => found[code]));
  const quantities = quantitiesOf(hidden).filter(
    ({ name }) => name === "flagged" || (name === "union" && isAlone),
  );
  const overclaims = groups.some(({ entry, recount: found }) =>
    quantities.some((quantity) => {
      const reported = countIn(entry, quantity);
      return reported && isExact(reported) && !isExact(must(countIn(found, quantity)));
    }),
  );
  if (!overclaims) return;
  const code = hidden.length === ids.length ? "static-from-attacks" : "static-from-routes";
  findings.add(code, "A count is given as exact, though a guard did not see every item.");
}

/** @param {Packet} packet */
export async function checkStatic(packet) {
  const { disclosure, evidence, findings } = packet;
  const { tallies, groups, codes } = evidence.static;
  const reported = new Set(disclosure.reported.static.map(groupKey));
  for (const [key, group] of tallies) {
    findings.expect(reported.has(key), MISMATCH, `No static result has ${describe(group)}.`);
  }
  checkRows(packet);
  checkPopulation(packet);
  for (const [g, guard] of disclosure.guards.entries()) checkGuard(guard, codes[g], packet);
  checkHidden(packet);
  for (const group of groups) await checkGroup(group, packet);
}
