// PKT-13: the reader's limits, and how much of each a packet has used.
import { SPEC_LIMITS } from "./catalogue.js";
import { must } from "./common.js";
import { Fault } from "./findings.js";

/** Below the spec's defaults, since this reader keeps a whole packet in memory. */
const LOWER = { file_bytes: 2 ** 30, unpacked_bytes: 2 ** 30, loaded_bytes: 2 ** 30 };
/** A zip is held to `expansion` once it unpacks to more than this. */
export const LARGE_ZIP_BYTES = 2 ** 27;

export class Limits {
  /** @type {Map<string, number>} */
  #spent = new Map();

  /** @param {Record<string, number>} [chosen] The limits that the user has changed. */
  constructor(chosen) {
    /** @type {Record<string, number>} */
    this.chosen = { ...LOWER, ...chosen };
  }

  /** @param {string} name */
  most(name) {
    return this.chosen[name] ?? must(SPEC_LIMITS.get(name)).value;
  }

  /** @param {string} name */
  left(name) {
    return this.most(name) - (this.#spent.get(name) ?? 0);
  }

  /** @param {string} name */
  exceeded(name) {
    const limit = `${this.most(name).toLocaleString("en")} ${SPEC_LIMITS.get(name)?.counts}`;
    return new Fault("limit-exceeded", `The packet is past the limit ${name}: ${limit}.`);
  }

  /** Holds one amount to a limit.
   * @param {string} name @param {number} amount */
  bound(name, amount) {
    if (amount > this.most(name)) throw this.exceeded(name);
  }

  /** Holds the sum of such amounts, over the packet, to a limit.
   * @param {string} name @param {number} amount */
  spend(name, amount) {
    const spent = (this.#spent.get(name) ?? 0) + Math.max(0, amount);
    this.#spent.set(name, spent);
    this.bound(name, spent);
  }

  /** Runs arithmetic that a packet can make slow, and charges its time to `solver_seconds`.
   * @template T @param {() => T} work */
  timed(work) {
    const start = performance.now();
    const value = work();
    this.spend("solver_seconds", (performance.now() - start) / 1000);
    return value;
  }
}
