// STA-4 and RUL-12: the listed intervals, against those that the counts give.
import { describe, ESTIMANDS, groupKey } from "../common.js";
import { hasStaticCount } from "../static/stacks.js";
import { Bootstrap } from "./bootstrap.js";
import { clopperPearson, intervalOf } from "./intervals.js";

const TOLERANCE = 1e-6;
const ENDS = /** @type {const} */ (["low", "high", "upper"]);

/** @param {Names & {estimand: string}} names */
export const resultKey = (names) => names.estimand + groupKey(names);

/** @type {(listed: Interval, found: Interval) => boolean} */
const isNear = (listed, found) =>
  listed.method === found.method &&
  ENDS.every((end) => Math.abs(listed[end] - found[end]) <= TOLERANCE);

/** @type {(listed: Interval, least: Interval) => boolean} */
const covers = (listed, least) =>
  listed.method === "cluster-bootstrap" &&
  listed.low <= least.low + TOLERANCE &&
  listed.high >= least.high - TOLERANCE &&
  listed.upper >= least.upper - TOLERANCE;

/** @param {Packet} packet @param {import("./rates.js").Rates} rates */
export async function checkIntervals(packet, rates) {
  const { disclosure, findings, budget } = packet;
  const { uncertainty, routes } = disclosure;
  if (!uncertainty.intervals) return;
  const rated = ESTIMANDS.map((estimand) => rates.of(estimand));
  const stacks = new Set(uncertainty.intervals.map((e) => e.estimand === "static" && e.route));
  for (const route of routes.filter((r) => stacks.has(r.name) && hasStaticCount(r))) {
    rated.push(await rates.ofStack(route));
  }
  const results = new Map(rated.flat().map((result) => [resultKey(result), result]));
  const bootstrap = new Bootstrap(uncertainty);

  /** @param {Interval} listed @param {string} name @param {import("./rates.js").Rated} result */
  function agrees(listed, name, { estimand, basis, rates: known }) {
    const rate = known.get(name);
    if (!rate || listed.upper > listed.high) return false;
    const { count, items } = rate;
    if (!uncertainty.clustered.includes(estimand)) {
      return isNear(listed, intervalOf(count, items, uncertainty));
    }
    if (rate.rows) return isNear(listed, bootstrap.interval(rate));
    const mayNarrow = basis === "attested" && /^(exclusive|residual)\//.test(name);
    const least = mayNarrow ? { low: count.high, high: count.low } : count;
    return covers(listed, clopperPearson(least, items, uncertainty.level));
  }

  for (const entry of uncertainty.intervals) {
    const result = results.get(resultKey(entry));
    const subject = `${entry.estimand} result for ${describe(entry)}`;
    if (!result) {
      findings.add("interval-mismatch", `There are intervals of a ${subject}, and no such result.`);
      continue;
    }
    packet.onProgress?.(`Checking the intervals of ${describe(entry)}`);
    for (const [name, listed] of Object.entries(entry.rates)) {
      const holds = budget.timed(() => agrees(listed, name, result));
      const message = `In the ${subject}, the counts do not give the interval of ${name}.`;
      findings.expect(holds, "interval-mismatch", message);
    }
  }
}
