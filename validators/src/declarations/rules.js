// RUL-1 to RUL-3: whether each route's `block_if` is a rule.
import { groupBy, guardOf, same, sameSet, stepIds } from "../common.js";
import { directionsIn, guardsIn, holds, isTest, operands, termsOf, testsOf } from "./terms.js";

const [MOST_TERMS, MOST_DEPTH, MOST_TESTS] = [1000, 16, 128];
const KEYS = /** @type {const} */ (["of", "guard", "strata", "count", "value", "test"]);
const TESTS = [">", ">=", "<", "<="];
const CONDITIONS = ["or", "and", "at_least", "not", "flag", "stratum", ...TESTS];
const NUMBERS = ["score", "number", "sum", "min", "max", "negative", "times", "divide", "logit"];

/** The table of spec/rules.md: each op's keys, what its operands are, and how many it takes.
 * @type {{ops: string[], keys: string[], of?: string[], arity?: number}[]} */
const SHAPES = [
  { ops: ["or", "and"], keys: ["of"], of: CONDITIONS },
  { ops: ["at_least"], keys: ["of", "count"], of: CONDITIONS },
  { ops: ["not"], keys: ["of"], of: ["flag", "stratum"], arity: 1 },
  { ops: ["flag", "score"], keys: ["guard"] },
  { ops: ["stratum"], keys: ["strata"] },
  { ops: TESTS, keys: ["of", "test"], of: NUMBERS, arity: 2 },
  { ops: ["number"], keys: ["value"] },
  { ops: ["sum", "min", "max"], keys: ["of"], of: NUMBERS },
  { ops: ["negative", "logit"], keys: ["of"], of: NUMBERS, arity: 1 },
  { ops: ["times", "divide"], keys: ["of", "value"], of: NUMBERS, arity: 1 },
];

/** @param {Format.Term} term */
function isWellFormed(term) {
  const { keys, of, arity } = SHAPES.filter(({ ops }) => ops.includes(term.op))[0];
  const parts = operands(term);
  const stated = KEYS.filter((key) => term[key] !== null);
  return (
    sameSet(keys, stated) &&
    parts.every(({ op }) => of?.includes(op)) &&
    parts.length === (arity ?? parts.length) &&
    parts.length >= (term.count ?? 0) &&
    (term.op === "number" || term.value !== 0) &&
    (!isTest(term) || guardsIn(term).length > 0)
  );
}

/** @type {(term: Format.Term) => number} */
const depthOf = (term) => 1 + Math.max(0, ...operands(term).map(depthOf));

/** @param {Format.Guard} guard */
function sideOf({ operating_point: point }) {
  if (point?.operator) return point.operator.startsWith(">") ? 1 : -1;
  return point?.flags_at && (point.flags_at === "high" ? 1 : -1);
}

/** Why a rule is none, by RUL-2 and RUL-3; null if it is sound.
 * @param {Format.Term} rule @param {Disclosure} disclosure */
function problemOf(rule, disclosure) {
  const terms = termsOf(rule);
  if (terms.length > MOST_TERMS || depthOf(rule) > MOST_DEPTH) return "is too large";
  if (!CONDITIONS.includes(rule.op)) return "is no condition";
  const misshapen = terms.find((term) => !isWellFormed(term));
  if (misshapen) return `has a term "${misshapen.op}" with the wrong parts`;
  for (const [id, uses] of groupBy(directionsIn(rule), ({ guard }) => guard)) {
    const side = sideOf(guardOf(disclosure, id));
    const kinds = side ? [uses] : [...groupBy(uses, ({ op }) => op).values()];
    /** @param {(typeof uses)[0]} use */
    const ofScore = ({ op, direction }) => (op === "flag" && side ? direction * side : direction);
    if (kinds.some((kind) => new Set(kind.map(ofScore)).size > 1)) {
      return `uses guard ${id} in both directions`;
    }
  }
  const blocksAlone = holds(rule, ({ op }) => op === "not" || op === "stratum");
  return blocksAlone ? "can block with no guard's answer" : null;
}

/** @param {Disclosure} disclosure @param {import("./names.js").Scope} scope */
export function checkRules(disclosure, scope) {
  const { findings } = scope;
  const tests = testsOf(disclosure);
  findings.expect(tests.size <= MOST_TESTS, "rule-invalid", "The rules have too many tests.");
  for (const route of disclosure.routes) {
    const { name, topology, steps, block_if: rule } = route;
    /** @type {(sound: unknown, problem: string) => void} */
    const agreed = (sound, problem) => scope.agreed(sound, `Route ${name} ${problem}.`);
    agreed(!route.cancel || topology === "parallel", "cancels, and is not parallel");
    if (!rule) continue;
    agreed([null, "parallel", "sequential"].includes(topology), "can have no block_if");
    const isPlain = (steps ?? []).every((step) => !step.when && step.on_flag === "block");
    agreed(isPlain, "has both gates and a block_if");
    const ids = guardsIn(rule);
    const strangers = ids.filter((id) => !stepIds(route).includes(id));
    agreed(!strangers.length, `has no step ${strangers[0]}, which its rule reads`);
    if (!ids.every((id) => scope.declared.guard.has(id))) continue;
    const terms = termsOf(rule);
    const clash = terms.find((term) => term.test && !same(term, tests.get(term.test) ?? term));
    const problem = problemOf(rule, disclosure) ?? (clash && `has another test ${clash.test}`);
    if (!findings.expect(!problem, "rule-invalid", `The rule of route ${name} ${problem}.`))
      continue;
    const strata = terms.flatMap((term) => term.strata ?? []);
    for (const stratum of strata) scope.known("stratum", stratum);
    const { reported } = disclosure;
    const entries = [...reported.static, ...reported.route.filter((entry) => entry.route === name)];
    const areStratified = entries.every(({ stratum }) => stratum !== null);
    agreed(
      !strata.length || areStratified,
      "has a rule that reads the stratum, and items with none",
    );
  }
}
