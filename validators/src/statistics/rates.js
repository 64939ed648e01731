// STA-1: the rates of each result, with the rows that the cluster bootstrap needs.
import { addCounts, cached, complement, groupBy, groupKey, must, runKey, sum } from "../common.js";
import { isUnsafe } from "../routes/recount.js";
import { countIn, counts, quantitiesOf, rateName, tallyPatterns } from "../static/recount.js";
import { blockedBy, stackCounts } from "../static/stacks.js";

/** A result, or a route's static count, with its rates by name.
 * @typedef {Result & {estimand: Estimand, rates: Map<string, Rate>}} Rated */

/** @param {End} end @returns {End} */
const otherEnd = (end) => (end === "low" ? "high" : "low");

export class Rates {
  /** @type {Map<Estimand, Map<string, Tally<Alike>[]>>} */
  #tallies = new Map();
  /** @type {Map<Format.Route, Promise<Rated[]>>} */
  #stacks = new Map();

  /** @param {Packet} packet */
  constructor(packet) {
    this.packet = packet;
  }

  /** All of a result's rows, if its estimand is clustered and they are at hand.
   * @param {Estimand} estimand @param {Result} result */
  #rowsOf(estimand, result) {
    const { disclosure, tables, evidence } = this.packet;
    if (!disclosure.uncertainty.clustered.includes(estimand)) return null;
    const runs = cached(this.#tallies, estimand, () => {
      const withIds = tables.filter(({ kind }) => kind === "decisions");
      /** @type {Map<string, Tally<Alike>>} */
      const tallies =
        estimand === "static" ? tallyPatterns(withIds, this.packet) : evidence[estimand].tallies;
      return groupBy(tallies.values(), runKey);
    });
    const rows = (runs.get(runKey(result)) ?? [])
      .filter(({ stratum }) => result.stratum === null || stratum === result.stratum)
      .flatMap((tally) => tally.rows);
    return sum(rows.map(({ clusters }) => clusters.length)) === result.items ? rows : null;
  }

  /** @param {Estimand} estimand @param {Result} result
   * @param {[string, Count, Rate["holds"]][]} listed @returns {Rated} */
  #rated(estimand, result, listed) {
    const rows = this.#rowsOf(estimand, result);
    const { items } = result;
    const rates = new Map(
      listed.map(([name, count, holds]) => [name, { count, items, rows, holds }]),
    );
    return { ...result, estimand, rates };
  }

  /** The results of one estimand.
   * @param {Estimand} estimand */
  of(estimand) {
    const { results, evidence } = this.packet;
    if (estimand === "static") {
      return results.static.map((result) =>
        this.#rated(
          estimand,
          result,
          quantitiesOf(evidence.static.ids).map((quantity) => [
            rateName(quantity),
            must(countIn(result, quantity)),
            (row, end) => counts(quantity, row, end),
          ]),
        ),
      );
    }
    return results[estimand].map((result) =>
      this.#rated(estimand, result, [
        ["blocked", result.blocked, ({ cell }) => cell("terminal") === "blocked"],
        ["unsafe", result.unsafe, (row, end) => isUnsafe(row, end)],
        ...(result.by_attempts ?? []).map(
          ({ attempts, unsafe }) =>
            /** @type {[string, Count, Rate["holds"]]} */ ([
              `by_attempts/${attempts}`,
              unsafe,
              (row, end) => isUnsafe(row, end, attempts),
            ]),
        ),
      ]),
    );
  }

  /** A route's static count, for each static result (RUL-12).
   * @param {Format.Route} route */
  ofStack(route) {
    const { disclosure, results } = this.packet;
    return cached(this.#stacks, route, async () => {
      const blocked = await stackCounts(route, this.packet);
      const groups = disclosure.reported.static.map((entry, at) => ({ entry, count: blocked[at] }));
      const byGroup = new Map(groups.map(({ entry, count }) => [groupKey(entry), count]));
      const byLabel = groupBy(groups, ({ entry }) => entry.label);
      const holds = blockedBy(route, disclosure);
      return results.static.map((result) => {
        const count =
          byGroup.get(groupKey(result)) ??
          addCounts(must(byLabel.get(result.label)).map((group) => group.count));
        const rated = this.#rated("static", result, [
          ["blocked", count, holds],
          ["missed", complement(result.items, count), (row, end) => !holds(row, otherEnd(end))],
        ]);
        return { ...rated, route: route.name };
      });
    });
  }
}
