// STA-1, STA-2, STA-4 and STA-5, for unclustered static results whose rows are all at hand.
import { distinct, groupKey } from "./common.js";
import { JOINT, PER_GUARD, rangeIn, withTotals } from "./recount.js";

const TOLERANCE = 1e-6;
// Up to here the beta quantile is within 1e-9 of SciPy's. At 1e9 items they differ by 1e-6.
const MAX_ITEMS = 10_000_000;

const resultKey = ({ estimand, route = null, attacker = null, version = null, label, stratum }) =>
  JSON.stringify([estimand, route, attacker, version, label, stratum]);

/** Each method's lower and upper bound on x of n items, at the one-sided level p. */
async function loadMethods() {
  const { default: beta } = await import("@stdlib/stats-base-dists-beta-quantile");
  const { default: normal } = await import("@stdlib/stats-base-dists-normal-quantile");
  const wilson = (z, x, n) =>
    (x + z ** 2 / 2 + z * Math.sqrt((x * (n - x)) / n + z ** 2 / 4)) / (n + z ** 2);
  return {
    "clopper-pearson": {
      below: (p, x, n) => (x === 0 ? 0 : beta(1 - p, x, n - x + 1)),
      above: (p, x, n) => (x === n ? 1 : beta(p, x + 1, n - x)),
    },
    wilson: {
      below: (p, x, n) => wilson(-normal(p, 0, 1), x, n),
      above: (p, x, n) => wilson(normal(p, 0, 1), x, n),
    },
  };
}

function agrees(listed, { low, high }, items, { method, level }, methods) {
  if (method === "auto") method = low > 5 && items >= 100 ? "wilson" : "clopper-pearson";
  const { below, above } = methods[method];
  const near = (end, value) => Math.abs(listed[end] - value) <= TOLERANCE;
  return (
    listed.method === method &&
    listed.upper <= listed.high &&
    near("low", below((1 + level) / 2, low, items)) &&
    near("high", above((1 + level) / 2, high, items)) &&
    near("upper", above(level, high, items))
  );
}

/** STA-5. */
export function checkIntervalNames({ disclosure, report }) {
  const keys = (disclosure.uncertainty.intervals ?? []).map(resultKey);
  report.expect(distinct(keys), "name-repeated", "A result of /uncertainty/intervals repeats.");
}

/** STA-4. An entry that cannot be recomputed here leaves `statistics` unchecked. */
export async function checkIntervals({ disclosure, evidence, report, unchecked }) {
  const { uncertainty, reported } = disclosure;
  const expect = (holds, message) => report.expect(holds, "interval-mismatch", message);
  const recounts = evidence.entries.map(({ result }) => result);
  const results = new Map(
    withTotals(recounts, evidence.ids).map((r) => [resultKey({ ...r, estimand: "static" }), r]),
  );
  const attested = new Set(
    evidence.entries
      .filter(({ withheld }) => withheld)
      .flatMap(({ entry }) => [groupKey(entry), groupKey({ ...entry, stratum: null })]),
  );
  const rates = new Map([
    ...JOINT.map((name) => [name, [name]]),
    ...PER_GUARD.flatMap((name) => evidence.ids.map((id) => [`${name}/${id}`, [name, id]])),
  ]);
  let methods;
  for (const entry of uncertainty.intervals ?? []) {
    const [key, group] = [resultKey(entry), groupKey(entry)];
    const result = results.get(key);
    if (!result && (entry.estimand === "static" || !reported[entry.estimand].length)) {
      expect(false, `/uncertainty/intervals names ${key}, which is no result.`);
      continue;
    }
    const clustered = uncertainty.clustered.includes("static");
    if (!result || clustered || attested.has(group) || result.items > MAX_ITEMS) {
      unchecked.add("statistics");
      continue;
    }
    methods ??= await loadMethods();
    for (const [name, listed] of Object.entries(entry.rates)) {
      const range = rates.has(name) && rangeIn(result, ...rates.get(name));
      const fault = range ? "does not have the interval that its counts give" : "is no rate";
      const holds = range && agrees(listed, range, result.items, uncertainty, methods);
      expect(holds, `${group}: ${name} ${fault}.`);
    }
  }
}
