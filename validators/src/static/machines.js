// A route as a state machine over an item's static cells, in the order of /guards
// (spec/rules.md, "A route's static count").
import { cached, exactly, FAILURES, guardOf, isExempt, must, same, VERDICTS } from "../common.js";
import { atomOf, holdsIn } from "../declarations/terms.js";
import { constant, Diagram, FALSE, given, TRUE } from "../solver/diagram.js";
import { tooLarge } from "../solver/program.js";
import { ScoreTest } from "../tensors/tests.js";

/** @typedef {import("../solver/diagram.js").Decision} Decision */

/** A cell is `flag`, `clear` or `unknown`. An outcome says if the item is surely blocked (`low`)
 * and possibly blocked (`high`).
 * @typedef {object} Machine
 * @property {number} start
 * @property {(state: number, guard: number, cell: string) => number} next
 * @property {(state: number) => Count[]} outcomes */

const KINDS_OF_CELL = ["flag", "clear", "unknown"];
/** What an unknown cell may have been. A failure that may block or not is there twice. */
const FILLINGS = [
  ...VERDICTS.map((code) => ({ code, closes: false })),
  ...FAILURES.flatMap((code) => [true, false].map((closes) => ({ code, closes }))),
];
const MOST_STATES = 100_000;

/** Numbers lists of nodes as states.
 * @param {Decision[]} first @param {(nodes: Decision[], guard: number, cell: string) => Decision[]} step
 * @param {(values: boolean[]) => Count[]} outcomesOf @returns {Machine} */
function machineOf(first, step, outcomesOf) {
  /** @type {Decision[][]} */
  const states = [];
  const [numbers, moves] = [new Map(), new Map()];
  /** @param {Decision[]} nodes */
  const numberOf = (nodes) => {
    if (states.length > MOST_STATES) throw tooLarge("the states of a route");
    return cached(numbers, nodes.map(({ id }) => id).join(), () => states.push(nodes) - 1);
  };
  return {
    start: numberOf(first),
    next: (state, guard, cell) =>
      cached(moves, `${state},${guard},${cell}`, () => numberOf(step(states[state], guard, cell))),
    outcomes: (state) => outcomesOf(states[state].map((node) => node === TRUE)),
  };
}

/** Whether a route's steps block an item, over the fillings of its cells.
 * @param {Format.Route} route @param {string | null} stratum @param {Disclosure} disclosure */
function stepsDiagram({ steps }, stratum, disclosure) {
  const diagram = new Diagram();
  /** @type {(id: string, holds: (filling: (typeof FILLINGS)[0]) => unknown) => Decision} */
  const where = (id, holds) => {
    const guard = guardOf(disclosure, id);
    if (isExempt(guard, stratum)) return constant(holds({ code: "not_applicable", closes: false }));
    const children = FILLINGS.map((filling) => constant(holds(filling)));
    return diagram.node(disclosure.guards.indexOf(guard), children);
  };
  /** @type {Map<string, Decision>} */
  const runs = new Map();
  /** @param {Format.Condition} condition */
  const opens = ({ strata, guard, decisions }) => {
    if (strata && !strata.some((name) => name === stratum)) return FALSE;
    if (!guard || !decisions) return TRUE;
    const gave = where(guard, ({ code }) => decisions.some((decision) => decision === code));
    return diagram.choose(must(runs.get(guard)), gave, constant(decisions.includes("not_exposed")));
  };
  const blocks = (steps ?? []).map(({ guard: id, when, on_flag: onFlag }) => {
    const gate = when ? diagram.atLeast(1, when.map(opens)) : TRUE;
    runs.set(id, gate);
    const { on_failure: onFailure } = guardOf(disclosure, id);
    const stops = where(id, ({ code, closes }) =>
      FAILURES.includes(code)
        ? onFailure === "closed" || (onFailure === null && closes)
        : code === "flag" && onFlag === "block",
    );
    return diagram.choose(gate, stops, FALSE);
  });
  return diagram.atLeast(1, blocks);
}

/** A state is the set of what is left of the route under each filling so far.
 * @param {Format.Route} route @param {string | null} stratum @param {Disclosure} disclosure */
function stepsMachine(route, stratum, disclosure) {
  return machineOf(
    [stepsDiagram(route, stratum, disclosure)],
    (nodes, guard, cell) => {
      const values = [...FILLINGS.keys()].filter((v) =>
        [FILLINGS[v].code, "unknown"].includes(cell),
      );
      const next = nodes.flatMap((node) => values.map((value) => given(node, guard, value)));
      return [...new Set(next)].sort((a, b) => a.id - b.id);
    },
    (values) => [{ low: Number(!values.includes(false)), high: Number(values.includes(true)) }],
  );
}

/** RUL-11: a withheld item has no scores, so a test that its decisions leave open is free.
 * A state is what is left of the rule with unknown flags and free tests led each way.
 * @param {Format.Term} rule @param {string | null} stratum @param {Disclosure} disclosure */
function ruleMachine(rule, stratum, disclosure) {
  const diagram = new Diagram();
  /** @type {(flagsLead: boolean, testsLead: boolean) => Decision} */
  const led = (flagsLead, testsLead) =>
    diagram.condition(rule, (leaf) => {
      const atom = atomOf(leaf);
      if (!atom) return constant(holdsIn(leaf, stratum));
      const guards = atom.guards.map((id) => guardOf(disclosure, id));
      if (guards.some((guard) => isExempt(guard, stratum))) return constant(!atom.towards);
      if (guards.length > 1) return constant(testsLead);
      const test = atom.test && new ScoreTest(atom.test, disclosure);
      const children = KINDS_OF_CELL.map((cell) => {
        const value = test ? test.stored(cell) : cell;
        const open = test ? testsLead : flagsLead;
        return constant(VERDICTS.includes(value) ? (value === "flag") === atom.towards : open);
      });
      return diagram.node(disclosure.guards.indexOf(guards[0]), children);
    });
  return machineOf(
    [led(false, false), led(false, true), led(true, false), led(true, true)],
    (nodes, guard, cell) => nodes.map((node) => given(node, guard, KINDS_OF_CELL.indexOf(cell))),
    ([always, ifTestsLead, ifFlagsLead, ifBothLead]) => [
      ...(ifTestsLead ? [exactly(1)] : []),
      ...(ifFlagsLead ? [] : [exactly(0)]),
      ...(ifBothLead && !always ? [{ low: 0, high: 1 }] : []),
    ],
  );
}

/** @type {(route: Format.Route, stratum: string | null, disclosure: Disclosure) => Machine} */
export const routeMachine = (route, stratum, disclosure) =>
  route.block_if
    ? ruleMachine(route.block_if, stratum, disclosure)
    : stepsMachine(route, stratum, disclosure);

/** A test of whether a route blocks, in a stratum, just when one of some guards flags.
 * @param {Format.Route} route @param {string | null} stratum @param {Disclosure} disclosure
 * @returns {(members: number[]) => boolean} */
export function unionTest(route, stratum, disclosure) {
  const machine = routeMachine(route, stratum, disclosure);
  return (members) => {
    // The states of the items that no member has flagged, and of those that one has.
    let [passed, flagged] = [[machine.start], /** @type {number[]} */ ([])];
    for (const [g, guard] of disclosure.guards.entries()) {
      const cells = isExempt(guard, stratum) ? ["clear"] : VERDICTS;
      const catching = cells.filter((cell) => cell === "flag" && members.includes(g));
      /** @type {(states: number[], kinds: string[]) => number[]} */
      const after = (states, kinds) => [
        ...new Set(states.flatMap((state) => kinds.map((cell) => machine.next(state, g, cell)))),
      ];
      flagged = [...new Set([...after(flagged, cells), ...after(passed, catching)])];
      passed = after(
        passed,
        cells.filter((cell) => !catching.includes(cell)),
      );
    }
    /** @type {(states: number[], blocked: number) => boolean} */
    const allEnd = (states, blocked) =>
      states.flatMap(machine.outcomes).every((outcome) => same(outcome, exactly(blocked)));
    return allEnd(passed, 0) && allEnd(flagged, 1);
  };
}
