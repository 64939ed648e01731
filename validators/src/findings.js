// What was found in one packet, and the verdict that follows (spec/verdicts.md).
import { CODES } from "./catalogue.js";
import { must, VERSIONS } from "./common.js";

/** A finding that ends the step in which it is thrown. */
export class Fault extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export class Findings {
  /** @type {Finding[]} */
  list = [];
  /** How many errors and refusals there have been. */
  stops = 0;
  /** The packet's version, once it is known. */
  version = VERSIONS[0];
  /** @type {Map<string, number>} */
  #repeats = new Map();

  /** @param {number} mostRepeats How many findings of one code are kept. */
  constructor(mostRepeats) {
    this.mostRepeats = mostRepeats;
  }

  /** Adds a finding. By PKT-15, a check that is later than the packet only warns.
   * @param {string} code @param {string} message @param {string} [since] */
  add(code, message, since) {
    const entry = must(CODES.get(code));
    const isLater = VERSIONS.indexOf(since ?? entry.since) > VERSIONS.indexOf(this.version);
    const severity = isLater ? "warning" : entry.severity;
    if (severity === "error" || severity === "refusal") this.stops += 1;
    const repeats = (this.#repeats.get(code + severity) ?? 0) + 1;
    this.#repeats.set(code + severity, repeats);
    const cut = repeats === this.mostRepeats ? " Further findings of this code are not shown." : "";
    if (repeats <= this.mostRepeats) this.list.push({ code, severity, message: message + cut });
  }

  /** Adds the finding unless the requirement holds, and says whether it does.
   * @param {unknown} holds @param {string} code @param {string} message */
  expect(holds, code, message) {
    if (!holds) this.add(code, message);
    return Boolean(holds);
  }

  /** Runs a step, and says whether it ended with no new error or refusal.
   * @param {() => unknown} step */
  async passes(step) {
    const before = this.stops;
    try {
      await step();
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.add(error.code, error.message);
    }
    return this.stops === before;
  }

  /** @param {Severity} severity */
  has(severity) {
    return this.list.some((finding) => finding.severity === severity);
  }

  /** VER-1.
   * @returns {Verdict} */
  get verdict() {
    if (this.has("error")) return "invalid";
    if (this.has("refusal")) return null;
    return this.has("hold") ? "hold" : "valid";
  }
}
