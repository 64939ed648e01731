// STA-3: the cluster bootstrap.
import { cached, must, sum } from "../common.js";
import { numbering } from "../tensors/rows.js";
import { clopperPearson } from "./intervals.js";

const MOST_POOLS = 500;

/** The value at position q(R - 1) of R sorted ones.
 * @param {Float64Array} sorted @param {number} q */
function quantile(sorted, q) {
  const position = q * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below + (above - below) * (position % 1);
}

export class Bootstrap {
  /** @type {Map<number, Float64Array>} */
  #weights = new Map();
  /** @type {number[]} */
  #pools = [];
  /** @type {Map<Alike[], {members: number[][], sizes: number[]}>} */
  #clusters = new Map();

  /** @param {Pick<Format.Uncertainty, "seed" | "resamples" | "level">} settings */
  constructor({ seed, resamples, level }) {
    this.seed = BigInt(seed);
    this.resamples = resamples;
    this.level = level;
  }

  /** An output of SplitMix64.
   * @param {number} index */
  #draw(index) {
    let z = BigInt.asUintN(64, this.seed + BigInt(index + 1) * 0x9e3779b97f4a7c15n);
    z = BigInt.asUintN(64, (z ^ (z >> 30n)) * 0xbf58476d1ce4e5b9n);
    z = BigInt.asUintN(64, (z ^ (z >> 27n)) * 0x94d049bb133111ebn);
    return z ^ (z >> 31n);
  }

  /** A pool's weight in each resample.
   * @param {number} pool */
  #weightsOf(pool) {
    return cached(this.#weights, pool, () =>
      Float64Array.from({ length: this.resamples }, (_, r) => {
        const bits = Number(this.#draw(pool * this.resamples + r) >> 12n);
        return -Math.log((bits + 0.5) / 2 ** 52);
      }),
    );
  }

  /** @param {number} cluster @param {number} clusters */
  #poolOf(cluster, clusters) {
    if (clusters <= MOST_POOLS) return cluster;
    const index = (MOST_POOLS + 1) * this.resamples + cluster;
    this.#pools[cluster] ??= Number(this.#draw(index) % BigInt(MOST_POOLS));
    return this.#pools[cluster];
  }

  /** The clusters of some rows, numbered from 0, and the size of each.
   * @param {Alike[]} rows */
  #clustersOf(rows) {
    return cached(this.#clusters, rows, () => {
      const number = numbering();
      const members = rows.map(({ clusters }) => clusters.map((cluster) => number(cluster)));
      /** @type {number[]} */
      const sizes = [];
      for (const cluster of members.flat()) sizes[cluster] = (sizes[cluster] ?? 0) + 1;
      return { members, sizes };
    });
  }

  /** The sorted lower rates for `low`, or higher rates for `high`.
   * @param {Rate} rate @param {End} end */
  #resample({ rows, items, holds }, end) {
    const { members, sizes } = this.#clustersOf(must(rows));
    // Each cluster's n and x in one number, which sorts by n and then by x.
    const keys = Float64Array.from(sizes, (size) => size * (items + 1));
    for (const [at, row] of must(rows).entries()) {
      if (holds(row, end)) for (const cluster of members[at]) keys[cluster] += 1;
    }
    const [poolCounts, poolSizes] = [new Float64Array(MOST_POOLS), new Float64Array(MOST_POOLS)];
    for (const [cluster, key] of keys.sort().entries()) {
      const pool = this.#poolOf(cluster, keys.length);
      poolCounts[pool] += key % (items + 1);
      poolSizes[pool] += Math.floor(key / (items + 1));
    }
    const unseenSize = sum(sizes.map((size) => size * size)) / items;
    const totals = this.#weightsOf(0).map((weight) => weight * unseenSize);
    const counts = end === "high" ? totals.slice() : new Float64Array(this.resamples);
    for (const [pool, size] of poolSizes.entries()) {
      if (!size) continue;
      const weights = this.#weightsOf(1 + pool);
      for (let r = 0; r < weights.length; r++) {
        counts[r] += weights[r] * poolCounts[pool];
        totals[r] += weights[r] * size;
      }
    }
    return counts.map((count, r) => count / totals[r]).sort();
  }

  /** The interval of a rate whose rows are at hand.
   * @param {Rate} rate @returns {Interval} */
  interval(rate) {
    const { level } = this;
    const plain = clopperPearson(rate.count, rate.items, level);
    const method = "cluster-bootstrap";
    if (this.#clustersOf(must(rate.rows)).sizes.length === rate.items) return { ...plain, method };
    const [lower, higher] = [this.#resample(rate, "low"), this.#resample(rate, "high")];
    return {
      method,
      low: Math.min(plain.low, quantile(lower, (1 - level) / 2)),
      high: Math.max(plain.high, quantile(higher, (1 + level) / 2)),
      upper: Math.max(plain.upper, quantile(higher, level)),
    };
  }
}
