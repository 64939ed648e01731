// The tree of a `block_if` (spec/rules.md): its parts, their directions and their values.
import { must, sum } from "../common.js";

/** @typedef {Format.Term} Term */

/** @type {Record<string, (left: number, right: number) => boolean>} */
export const COMPARISONS = {
  ">": (left, right) => left > right,
  ">=": (left, right) => left >= right,
  "<": (left, right) => left < right,
  "<=": (left, right) => left <= right,
};
const LOGIT_CLIP = 1e-6;

/** @param {Term} term */
export const operands = (term) => term.of ?? [];
/** @param {Term} term */
export const isTest = (term) => Object.hasOwn(COMPARISONS, term.op);
/** @param {Term} term */
export const isCombination = ({ op }) => op === "or" || op === "and" || op === "at_least";

/** A term and all of the terms in it.
 * @type {(term: Term) => Term[]} */
export const termsOf = (term) => [term, ...operands(term).flatMap(termsOf)];

/** The ids of the guards that a term reads.
 * @param {Term} term */
export const guardsIn = (term) => [...new Set(termsOf(term).flatMap(({ guard }) => guard ?? []))];

/** The tests of all routes, by id.
 * @param {Disclosure} disclosure */
export function testsOf({ routes }) {
  const terms = routes.flatMap(({ block_if: rule }) => (rule ? termsOf(rule) : []));
  return new Map(terms.flatMap((term) => (term.test && isTest(term) ? [[term.test, term]] : [])));
}

/** Each `flag` and `score` in a term, with its direction by RUL-3.
 * @param {Term} term @returns {{op: string, guard: string, direction: number}[]} */
export function directionsIn(term, direction = 1) {
  if (term.guard) return [{ op: term.op, guard: term.guard, direction }];
  const turnsAll = term.op === "not" || term.op === "negative" || (term.value ?? 1) < 0;
  const turnedSide = isTest(term) ? Number(term.op.startsWith(">")) : -1;
  return operands(term).flatMap((operand, side) =>
    directionsIn(operand, turnsAll || side === turnedSide ? -direction : direction),
  );
}

/** How many of a combination's operands must be true.
 * @param {Term} term */
export const needed = (term) => term.count ?? (term.op === "and" ? operands(term).length : 1);

/** Whether a condition is true, given the value of each `flag`, `stratum`, `not` and test.
 * @type {(term: Term, valueFor: (leaf: Term) => boolean) => boolean} */
export const holds = (term, valueFor) =>
  isCombination(term)
    ? operands(term).filter((operand) => holds(operand, valueFor)).length >= needed(term)
    : valueFor(term);

/** The value of a number term.
 * @param {Term} term @param {(guard: string) => number} scoreOf @returns {number} */
export function evaluate(term, scoreOf) {
  const values = operands(term).map((operand) => evaluate(operand, scoreOf));
  switch (term.op) {
    case "score":
      return scoreOf(must(term.guard));
    case "sum":
      return sum(values);
    case "min":
      return Math.min(...values);
    case "max":
      return Math.max(...values);
    case "negative":
      return -values[0];
    case "times":
      return values[0] * must(term.value);
    case "divide":
      return values[0] / must(term.value);
    case "logit": {
      const clipped = Math.min(Math.max(values[0], LOGIT_CLIP), 1 - LOGIT_CLIP);
      return Math.log(clipped / (1 - clipped));
    }
    default:
      return must(term.value);
  }
}

/** A flag or a test, as it stands in a rule. `towards` is the value that favours a block.
 * @typedef {{column: string, guards: string[], test: Term | null, towards: boolean}} Atom */

/** @type {WeakMap<Term, Atom>} */
const atoms = new WeakMap();

/** The atom in a `flag`, a `not` or a test; null for a condition on the stratum.
 * @param {Term} leaf */
export function atomOf(leaf) {
  const term = leaf.op === "not" ? operands(leaf)[0] : leaf;
  if (term.strata) return null;
  if (!atoms.has(leaf)) {
    const [column, test] = [`${term.test ?? term.guard}__decision`, term.test ? term : null];
    atoms.set(leaf, { column, guards: guardsIn(term), test, towards: leaf.op !== "not" });
  }
  return must(atoms.get(leaf));
}

/** Whether a `stratum`, or its `not`, holds.
 * @param {Term} leaf @param {string | null} stratum */
export function holdsIn(leaf, stratum) {
  const isNegated = leaf.op === "not";
  const { strata } = isNegated ? operands(leaf)[0] : leaf;
  return must(strata).some((name) => name === stratum) !== isNegated;
}

/** The distinct atoms of a rule.
 * @param {Term} rule */
export function atomsIn(rule) {
  /** @type {(term: Term) => Atom[]} */
  const find = (term) =>
    isCombination(term) ? operands(term).flatMap(find) : [atomOf(term) ?? []].flat();
  return [...new Map(find(rule).map((atom) => [atom.column, atom])).values()];
}

/** Whether a rule is true in a stratum, given whether each atom leads towards a block.
 * @type {(rule: Term, stratum: string | null, leads: (atom: Atom) => boolean) => boolean} */
export const blocks = (rule, stratum, leads) =>
  holds(rule, (leaf) => {
    const atom = atomOf(leaf);
    return atom ? leads(atom) : holdsIn(leaf, stratum);
  });
