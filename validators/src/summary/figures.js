// The summary's figures: a count of one result, with the bounds that `mjgd gate` judges by
// (spec/tool/gate.md, "How a rate is bounded").
import { EARLY_ENDINGS, must, same, sum } from "../common.js";
import { unionTest } from "../static/machines.js";
import { Bootstrap } from "../statistics/bootstrap.js";
import { clopperPearson } from "../statistics/intervals.js";
import { resultKey } from "../statistics/listed.js";

/** @typedef {import("../statistics/rates.js").Rated} Rated */
/** @typedef {ReturnType<Figures["of"]>} Figure */

/** The ends of a two-sided interval at the first level are one-sided bounds at the second. */
const [TWO_SIDED, ONE_SIDED] = [0.9, 0.95];
const RESAMPLES = 2000;

/** The benign episodes that were blocked, or that ended early and may have been.
 * @param {Rated} result @returns {Rate} */
function burdenOf(result) {
  const rate = must(result.rates.get("blocked"));
  const { terminals } = /** @type {RunResult} */ (/** @type {unknown} */ (result));
  const high = rate.count.high + sum(EARLY_ENDINGS.map((name) => terminals[name]));
  return {
    ...rate,
    count: { low: rate.count.low, high },
    holds: (row, end) =>
      rate.holds(row, end) || (end === "high" && EARLY_ENDINGS.includes(row.cell("terminal"))),
  };
}

/** The static rates that count the flags of any of some guards, each with those guards' indexes.
 * @param {string[]} ids @returns {[string, number[]][]} */
function unionsOf(ids) {
  const all = [...ids.keys()];
  /** @type {(name: string, guardsOf: (g: number) => number[]) => [string, number[]][]} */
  const perGuard = (name, guardsOf) => ids.map((id, g) => [`${name}/${id}`, guardsOf(g)]);
  return [
    ["union", all],
    ...perGuard("flagged", (g) => [g]),
    ...perGuard("prefix_union", (g) => all.slice(0, g + 1)),
    ...perGuard("leave_one_out", (g) => all.filter((other) => other !== g)),
  ];
}

export class Figures {
  /** @param {Packet} packet */
  constructor({ disclosure }) {
    const { uncertainty } = disclosure;
    this.disclosure = disclosure;
    this.uncertainty = uncertainty;
    this.bootstrap = new Bootstrap({ seed: 0, resamples: RESAMPLES, level: TWO_SIDED });
    this.listed = new Map((uncertainty.intervals ?? []).map((e) => [resultKey(e), e.rates]));
  }

  /** The static result's own rate that counts what a route blocks of it, if there is one.
   * @param {Rated} result */
  #rateOfRoute({ route: name, label, stratum }) {
    const { disclosure } = this;
    const route = must(disclosure.routes.find((declared) => declared.name === name));
    const tests = disclosure.reported.static
      .filter((entry) => entry.label === label && [null, entry.stratum].includes(stratum))
      .map((entry) => unionTest(route, entry.stratum, disclosure));
    const unions = unionsOf(disclosure.guards.map(({ id }) => id));
    return unions.find(([, guards]) => tests.every((isUnion) => isUnion(guards)))?.[0];
  }

  /** The packet's own bootstrap interval for a rate whose rows are withheld.
   * @param {Rated} result @param {string} name @returns {Interval | undefined} */
  #listedFor(result, name) {
    const own = this.listed.get(resultKey(result))?.[name];
    if (own || !result.route || result.estimand !== "static") return own;
    const rate = this.#rateOfRoute(result) ?? "";
    const rates = this.listed.get(resultKey({ ...result, route: null }));
    if (name === "blocked") return rates?.[rate];
    if (rate === "union") return rates?.all_miss;
    const caught = rates?.[rate];
    return (
      caught && { ...caught, low: 1 - caught.high, high: 1 - caught.low, upper: 1 - caught.low }
    );
  }

  /** @param {Rated} result @param {string} name */
  #boundsOf(result, name) {
    const { level, clustered } = this.uncertainty;
    const counted = must(result.rates.get(name));
    const rate = result.estimand === "route" && name === "blocked" ? burdenOf(result) : counted;
    const { count, items } = rate;
    const { basis } = result;
    const interval = rate.rows
      ? this.bootstrap.interval(rate)
      : clopperPearson(count, items, TWO_SIDED);
    if (rate.rows || !clustered.includes(result.estimand)) {
      return { count, basis, method: interval.method, lower: interval.low, upper: interval.high };
    }
    // The clusters are withheld, so any bound rests on the publisher's word.
    const listed =
      level >= TWO_SIDED && same(count, counted.count) && this.#listedFor(result, name);
    if (!listed) return { count, basis: "attested", method: null, lower: null, upper: null };
    const upper = Math.max(interval.high, level >= ONE_SIDED ? listed.upper : listed.high);
    return {
      count,
      basis: "attested",
      method: listed.method,
      lower: Math.min(interval.low, listed.low),
      upper,
    };
  }

  /** @param {Rated} result @param {string} name The name of one of its rates. */
  of(result, name) {
    const { estimand, route = null, attacker = null, version = null, label, stratum } = result;
    const names = { estimand, route, attacker, version, label, stratum };
    return { ...names, items: result.items, ...this.#boundsOf(result, name) };
  }
}
