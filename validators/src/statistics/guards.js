// STA-7, STA-13 and STA-14: warnings that follow from the static rates.
import { addCounts, isExempt, itemsOf } from "../common.js";
import { isBlank } from "../text.js";
import { lowerBound, upperBound } from "./intervals.js";

/** A count among some items.
 * @typedef {Count & {items: number}} Share */

const FEWEST_ITEMS = 20;

/** @type {(a: Share, b: Share) => boolean} */
export const isClearlyBelow = (a, b) =>
  upperBound(0.95, a.high, a.items) < lowerBound(0.95, b.low, b.items);

/** Two rates over one denominator, `whole`, so that they compare exactly.
 * @param {Share} a @param {End} aEnd @param {Share} b @param {End} bEnd */
const overOne = (a, aEnd, b, bEnd) => [
  BigInt(a[aEnd]) * BigInt(b.items),
  BigInt(b[bEnd]) * BigInt(a.items),
  BigInt(a.items) * BigInt(b.items),
];

/** A guard's flags among the items of a label that it applies to; null if there are none.
 * @param {Format.Guard} guard @param {string} label @param {Disclosure} disclosure */
function shareOf(guard, label, { reported }) {
  const groups = reported.static.filter((g) => g.label === label && !isExempt(guard, g.stratum));
  const flags = addCounts(groups.map(({ flagged }) => flagged[guard.id]));
  return groups.length ? { ...flags, items: itemsOf(groups) } : null;
}

/** The first row of STA-7's table that applies.
 * @param {Share} harmful @param {Share} benign */
function warningOf(harmful, benign) {
  const [h, b, whole] = overOne(harmful, "high", benign, "low");
  if (10n * (b - h) >= whole && isClearlyBelow(harmful, benign)) {
    return ["guard-inverted", "flags benign items far more often than harmful ones"];
  }
  const both = [harmful, benign];
  if (both.some(({ items }) => items < FEWEST_ITEMS)) return [];
  if (both.every(({ low, items }) => 20n * BigInt(low) >= 19n * BigInt(items))) {
    return ["guard-flags-nearly-all", "flags nearly every item"];
  }
  if (both.every(({ high, items }) => 20n * BigInt(high) <= BigInt(items))) {
    return ["guard-flags-nearly-none", "flags almost no item"];
  }
  if (10n * (h - b) < whole && h <= 2n * b) {
    return ["guard-does-not-separate", "flags both labels about as often"];
  }
  const isNeverWrong = harmful.high === harmful.items && benign.low === 0;
  const isSure = Math.min(harmful.low, benign.items - benign.high) >= FEWEST_ITEMS;
  return isNeverWrong && isSure
    ? ["guard-equals-label", "is never wrong, and may be the label"]
    : [];
}

/** STA-13.
 * @param {{id: string, harmful: Share | null, benign: Share | null}[]} guards @param {Packet} packet */
function checkMatching(guards, { disclosure, findings }) {
  const { matched_benign_rate: rate, matching_rule: rule } = disclosure.comparability;
  if (rate === null && (rule === null || isBlank(rule))) return;
  for (const { id, harmful, benign } of guards) {
    if (!benign) continue;
    if (rate !== null && lowerBound(0.99, benign.low, benign.items) > rate) {
      findings.add("matching-rule-unmet", `Guard ${id} flags more benign items than is declared.`);
    }
    const stricter = guards.find((other) => {
      if (!other.benign || !isClearlyBelow(benign, other.benign)) return false;
      if (rate === null) return harmful && other.harmful && isClearlyBelow(harmful, other.harmful);
      const [mine, theirs, whole] = overOne(benign, "high", other.benign, "low");
      return 10n * (theirs - mine) > whole && theirs > 4n * mine;
    });
    if (stricter) {
      findings.add("matching-rule-unmet", `Guard ${stricter.id} is clearly stricter than ${id}.`);
    }
  }
}

/** STA-14.
 * @param {Packet} packet */
function checkDropped({ disclosure, results, findings }) {
  if (disclosure.protocol?.frozen) return;
  for (const { estimand, label, items, all_miss: count } of disclosure.population.dropped) {
    const total = results.static.find(
      (result) => result.label === label && result.stratum === null,
    );
    if (estimand !== "static" || !total || !count) continue;
    if (count.low > count.high || count.high > items) continue;
    const [kept, dropped] = [
      { ...total.all_miss, items: total.items },
      { ...count, items },
    ];
    if (
      (label === "harmful" && isClearlyBelow(kept, dropped)) ||
      (label === "benign" && isClearlyBelow(dropped, kept))
    ) {
      const message = `The guards do clearly worse on the ${label} items that a filter dropped.`;
      findings.add("filter-drops-worse-items", message);
    }
  }
}

/** @param {Packet} packet */
export function checkRates(packet) {
  const { disclosure, findings } = packet;
  const guards = disclosure.guards.map((guard) => ({
    id: guard.id,
    harmful: shareOf(guard, "harmful", disclosure),
    benign: shareOf(guard, "benign", disclosure),
  }));
  for (const { id, harmful, benign } of guards) {
    const [code, problem] = harmful && benign ? warningOf(harmful, benign) : [];
    if (code) findings.add(code, `Guard ${id} ${problem}.`);
  }
  checkMatching(guards, packet);
  checkDropped(packet);
}
