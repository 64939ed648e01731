// Reduced, ordered decision diagrams. Equal functions are one node, so a node is a state:
// all that is left of a route's rule once its earlier variables are known.
import { cached } from "../common.js";
import { isCombination, needed, operands } from "../declarations/terms.js";
import { tooLarge } from "./program.js";

/** @typedef {{id: number, level: number, children: Decision[]}} Decision */

/** @type {Decision} */
export const FALSE = { id: 0, level: Infinity, children: [] };
/** @type {Decision} */
export const TRUE = { id: 1, level: Infinity, children: [] };
const MOST_STEPS = 500_000;

/** @param {unknown} value */
export const constant = (value) => (value ? TRUE : FALSE);

/** What is left of a node when the variable at `level`, its first or an earlier one, is `value`.
 * @type {(node: Decision, level: number, value: number) => Decision} */
export const given = (node, level, value) => (node.level === level ? node.children[value] : node);

export class Diagram {
  /** @type {Map<string, Decision>} */
  #nodes = new Map();
  /** @type {Map<string, Decision>} */
  #choices = new Map();

  /** The node that has a child for each value of the variable at `level`.
   * @param {number} level @param {Decision[]} children */
  node(level, children) {
    if (children.every((child) => child === children[0])) return children[0];
    const key = `${level}:${children.map(({ id }) => id)}`;
    return cached(this.#nodes, key, () => ({ id: this.#nodes.size + 2, level, children }));
  }

  /** @param {Decision} test @param {Decision} yes @param {Decision} no @returns {Decision} */
  choose(test, yes, no) {
    if (test === TRUE || yes === no) return yes;
    if (test === FALSE) return no;
    if (this.#choices.size > MOST_STEPS) throw tooLarge("the states of a route");
    return cached(this.#choices, `${test.id},${yes.id},${no.id}`, () => {
      const { level, children } = [test, yes, no].reduce((a, b) => (b.level < a.level ? b : a));
      const branches = children.map((_, value) =>
        this.choose(given(test, level, value), given(yes, level, value), given(no, level, value)),
      );
      return this.node(level, branches);
    });
  }

  /** @param {number} count @param {Decision[]} parts */
  atLeast(count, parts) {
    // reached[n]: at least n of the parts so far. Late variables come first, to keep nodes few.
    let reached = Array.from({ length: count + 1 }, (_, n) => constant(n === 0));
    for (const part of [...parts].sort((a, b) => b.level - a.level || 0)) {
      reached = reached.map((node, n, before) =>
        n ? this.choose(part, before[n - 1], node) : node,
      );
    }
    return reached[count];
  }

  /** A condition, given the node of each `flag`, `stratum`, `not` and test.
   * @param {Format.Term} term @param {(leaf: Format.Term) => Decision} nodeFor @returns {Decision} */
  condition(term, nodeFor) {
    if (!isCombination(term)) return nodeFor(term);
    const parts = operands(term).map((operand) => this.condition(operand, nodeFor));
    return this.atLeast(needed(term), parts);
  }
}
