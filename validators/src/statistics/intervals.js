// STA-2: Clopper-Pearson's and Wilson's intervals.
import betaQuantile from "@stdlib/stats-base-dists-beta-quantile";
import normalQuantile from "@stdlib/stats-base-dists-normal-quantile";

/** Past this many items the library's beta quantile loses digits, and a series is within 1e-7. */
const MOST_ITEMS = 10_000_000;

/** @param {number} p @param {number} a @param {number} b */
function beta(p, a, b) {
  const n = a + b;
  if (n <= MOST_ITEMS) return betaQuantile(p, a, b);
  const z = normalQuantile(p, 0, 1);
  const spread = Math.sqrt((a * b) / (n + 1)) / n;
  const skew = (2 * (b - a) * Math.sqrt(n + 1)) / ((n + 2) * Math.sqrt(a * b));
  return Math.min(1, Math.max(0, a / n + spread * (z + (skew * (z * z - 1)) / 6)));
}

/** The one-sided Clopper-Pearson bounds on x of n items.
 * @type {(level: number, x: number, n: number) => number} */
export const lowerBound = (level, x, n) => (x === 0 ? 0 : beta(1 - level, x, n - x + 1));
/** @type {typeof lowerBound} */
export const upperBound = (level, x, n) => (x === n ? 1 : beta(level, x + 1, n - x));

/** @type {(count: Count, items: number, level: number) => Interval} */
export const clopperPearson = ({ low, high }, items, level) => ({
  method: "clopper-pearson",
  low: lowerBound((1 + level) / 2, low, items),
  high: upperBound((1 + level) / 2, high, items),
  upper: upperBound(level, high, items),
});

/** @type {typeof clopperPearson} */
const wilson = ({ low, high }, n, level) => {
  /** @type {(z: number, x: number) => number} */
  const end = (z, x) =>
    (x + z ** 2 / 2 + z * Math.sqrt((x * (n - x)) / n + z ** 2 / 4)) / (n + z ** 2);
  const [twoSided, oneSided] = [(1 + level) / 2, level].map((p) => normalQuantile(p, 0, 1));
  const ends = { low: end(-twoSided, low), high: end(twoSided, high), upper: end(oneSided, high) };
  return { method: "wilson", ...ends };
};

/** @param {Count} count @param {number} items @param {Format.Uncertainty} uncertainty */
export function intervalOf(count, items, { method, level }) {
  const isWilson = method === "wilson" || (method === "auto" && count.low > 5 && items >= 100);
  return (isWilson ? wilson : clopperPearson)(count, items, level);
}
