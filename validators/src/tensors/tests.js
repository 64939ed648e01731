// RUL-5: the stored outcome of each test, against the decisions and scores of its row.
import { FAILURES, guardOf, isExempt, must, VERDICTS } from "../common.js";
import {
  COMPARISONS,
  directionsIn,
  evaluate,
  guardsIn,
  operands,
  termsOf,
  testsOf,
} from "../declarations/terms.js";
import { placeOf } from "./rows.js";

/** @type {Record<string, string>} */
const OPPOSITES = { ">": "<=", ">=": "<", "<": ">=", "<=": ">" };
const LOGIT_TOLERANCE = 1e-9;

/** The next double above (1) or below (-1) a finite one.
 * @param {number} value @param {number} side */
function nextDouble(value, side) {
  if (value === 0) return side * Number.MIN_VALUE;
  const bits = new BigInt64Array(new Float64Array([value]).buffer);
  bits[0] += BigInt(side * Math.sign(value));
  return new Float64Array(bits.buffer)[0];
}

/** The least and greatest score that gives each of a guard's verdicts.
 * @param {Format.Guard} guard @returns {Record<string, number[]>} */
function intervalsOf({ operating_point: point }) {
  if (!point?.operator || point.threshold === null) {
    return { flag: [-Infinity, Infinity], clear: [-Infinity, Infinity] };
  }
  const { threshold, operator } = point;
  const intervalWhere = (/** @type {string} */ op) => {
    const side = op.startsWith(">") ? 1 : -1;
    const edge = op.endsWith("=") ? threshold : nextDouble(threshold, side);
    return side > 0 ? [edge, Infinity] : [-Infinity, edge];
  };
  return { flag: intervalWhere(operator), clear: intervalWhere(OPPOSITES[operator]) };
}

/** One test, ready to be tried on rows. */
export class ScoreTest {
  /** @param {Format.Term} term @param {Disclosure} disclosure */
  constructor(term, disclosure) {
    this.term = term;
    this.guards = guardsIn(term).map((id) => guardOf(disclosure, id));
    this.intervals = new Map(this.guards.map((guard) => [guard.id, intervalsOf(guard)]));
    this.directions = new Map(directionsIn(term).map((use) => [use.guard, use.direction]));
    this.tolerance = termsOf(term).some(({ op }) => op === "logit") ? LOGIT_TOLERANCE : -1;
  }

  /** One end of a guard's interval: its best if `favours` is 1, and its worst if -1.
   * @param {string} id @param {string} decision @param {number | null} score
   * @param {number} favours */
  end(id, decision, score, favours) {
    const [least, most] = must(this.intervals.get(id))[decision] ?? [-Infinity, Infinity];
    if (score !== null && VERDICTS.includes(decision)) {
      return Math.min(Math.max(score, least), most);
    }
    return favours * must(this.directions.get(id)) > 0 ? most : least;
  }

  /** Whether the comparison (`flag`) or its opposite (`clear`) holds of these scores.
   * @param {string} outcome @param {(id: string) => number} scoreOf */
  gives(outcome, scoreOf, tolerance = this.tolerance) {
    const { op } = this.term;
    const [left, right] = operands(this.term).map((side) => evaluate(side, scoreOf));
    const compare = COMPARISONS[outcome === "flag" ? op : OPPOSITES[op]];
    return compare(left, right) || Math.abs(left - right) <= tolerance;
  }

  /** What a writer stores where the test's one guard has this decision, and no score.
   * @param {string} decision */
  stored(decision) {
    /** @type {(outcome: string, favours: number) => boolean} */
    const isSure = (outcome, favours) =>
      this.gives(outcome, (id) => this.end(id, decision, null, favours), -1);
    if (isSure("flag", -1)) return "flag";
    return isSure("clear", 1) ? "clear" : "not_recorded";
  }

  /** Whether a row can have this outcome.
   * @param {string} outcome @param {(column: string) => any} cell */
  allows(outcome, cell) {
    if (!VERDICTS.includes(outcome)) return true;
    if (this.guards.some((guard) => isExempt(guard, cell("stratum")))) return outcome === "clear";
    const barred = outcome === "flag" ? "open" : "closed";
    /** @param {Format.Guard} guard */
    const bars = ({ id, on_failure }) =>
      on_failure === barred && FAILURES.includes(cell(`${id}__decision`));
    if (this.guards.some(bars)) return false;
    const favours = outcome === "flag" ? 1 : -1;
    return this.gives(outcome, (id) => {
      const decision = cell(`${id}__decision`);
      const side = VERDICTS.includes(decision) ? favours : -favours;
      return this.end(id, decision, cell(`${id}__score`) ?? null, side);
    });
  }
}

/** @param {Packet} packet */
export function checkTests({ disclosure, tables, findings }) {
  for (const [id, term] of testsOf(disclosure)) {
    const test = new ScoreTest(term, disclosure);
    for (const table of tables) {
      const row = (table.cells.get(`${id}__decision`) ?? []).findIndex(
        (outcome, at) => !test.allows(outcome, (column) => table.cells.get(column)?.[at]),
      );
      if (row < 0) continue;
      const message = `${placeOf(table, row)}: the scores cannot give this outcome of test ${id}.`;
      findings.add("test-contradicts-scores", message);
    }
  }
}
