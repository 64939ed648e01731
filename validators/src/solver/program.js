// Integer programs over counts of items, solved by HiGHS and checked again in integers.
import { loadHighs } from "#platform";
import { sum } from "../common.js";
import { Fault } from "../findings.js";

/** Past this many items, the solver's doubles are not reliable (spec/limits.md). */
const MOST_ITEMS = 100_000_000;
const MOST_VARIABLES = 200_000;

/** @type {ReturnType<typeof loadHighs> | undefined} */
let loading;

/** @param {string} what */
export const tooLarge = (what) =>
  new Fault("limit-exceeded", `The packet is past this reader's limit on ${what}.`);

export class Program {
  variables = 0;
  /** Each says that the sum of `plus`, less that of `minus`, is from `low` to `high`.
   * @type {{plus: number[], minus: number[], low: number, high: number}[]} */
  rows = [];

  /** @param {number} items No variable is above this. @param {Limits} budget */
  constructor(items, budget) {
    if (items > MOST_ITEMS) throw tooLarge("the withheld items of one group");
    this.items = items;
    this.budget = budget;
  }

  addVariable() {
    if (this.variables >= MOST_VARIABLES) throw tooLarge("the size of the solver's problem");
    return this.variables++;
  }

  /** @param {number[]} plus @param {number} low @param {number[]} minus */
  require(plus, low, high = low, minus = []) {
    this.rows.push({ plus, minus, low, high });
  }

  /** @param {number[]} values */
  #isSolution(values) {
    const total = (/** @type {number[]} */ terms) => sum(terms.map((term) => values[term]));
    return (
      values.every((value) => value >= 0) &&
      this.rows.every(({ plus, minus, low, high }) => {
        const value = total(plus) - total(minus);
        return low <= value && value <= high;
      })
    );
  }

  /** @param {number[]} objective @param {number} sign @returns {import("highs").ModelData} */
  #modelData(objective, sign) {
    const { variables: numCols, rows } = this;
    const colCost = new Float64Array(numCols);
    for (const variable of objective) colCost[variable] = sign;
    const starts = [0];
    for (const { plus, minus } of rows) {
      starts.push(starts[starts.length - 1] + plus.length + minus.length);
    }
    const size = { numCols, numRows: rows.length };
    return {
      ...size,
      colCost,
      colLower: new Float64Array(numCols),
      colUpper: new Float64Array(numCols).fill(this.items),
      rowLower: rows.map(({ low }) => low),
      rowUpper: rows.map(({ high }) => high),
      matrix: {
        ...size,
        format: "csr",
        starts,
        indices: rows.flatMap(({ plus, minus }) => [...plus, ...minus]),
        values: rows.flatMap(({ plus, minus }) => [...plus.map(() => 1), ...minus.map(() => -1)]),
      },
    };
  }

  /** One run of HiGHS: its solution, or null if it finds that there is none.
   * @param {import("highs").Highs} highs @param {import("highs").ModelData} data
   * @param {"on" | "off"} presolve */
  #run(highs, data, presolve) {
    const { budget } = this;
    const { optimal, infeasible, timeLimit } = highs.constants.modelStatus;
    const seconds = Math.max(0, budget.left("solver_seconds"));
    return budget.timed(() =>
      highs.withModel(data, (model) => {
        model.options.set({ output_flag: false, presolve, time_limit: seconds });
        model.options.set({ mip_rel_gap: 0, mip_abs_gap: 0 });
        model.run();
        const status = model.getModelStatus();
        if (status === infeasible) return null;
        if (status === timeLimit) throw budget.exceeded("solver_seconds");
        if (status !== optimal) throw new Error(`The solver ended with the status ${status}.`);
        return [...model.getSolution().colValue];
      }),
    );
  }

  /** The least (`low`) or greatest (`high`) sum of some variables; null if nothing is possible.
   * @param {number[]} objective @param {End} end */
  async extreme(objective, end) {
    if (!this.variables) return this.#isSolution([]) ? 0 : null;
    if (this.rows.some(({ low, high }) => low > high)) return null;
    loading ??= loadHighs();
    const highs = await loading;
    const total = (/** @type {number[]} */ values) => sum(objective.map((at) => values[at]));
    const relaxed = this.#modelData(objective, end === "low" ? 1 : -1);
    // The best flow in fractions is quicker to find, and is usually whole already.
    const fractions = this.#run(highs, relaxed, "on");
    const rounded = fractions?.map(Math.round);
    if (fractions && rounded && this.#isSolution(rounded)) {
      if (Math.abs(total(rounded) - total(fractions)) < 0.5) return total(rounded);
    }
    const whole = { ...relaxed, integrality: new Int32Array(this.variables).fill(1) };
    // "Impossible" needs two different runs to agree.
    const found = (fractions && this.#run(highs, whole, "on")) ?? this.#run(highs, whole, "off");
    const values = found?.map(Math.round);
    if (!values) return null;
    if (!this.#isSolution(values)) throw new Error("The solver's answer fails in integers.");
    return total(values);
  }

  async isFeasible() {
    return (await this.extreme([], "low")) !== null;
  }
}

/** Lets all of a program's items pass through layers of states, with a variable for each move.
 * A move whose `to` is null leaves the flow. Paths that reach no such move are left out.
 * @template {{to: string | null}} Move
 * @param {Program} program @param {string[]} starts
 * @param {(state: string, layer: number) => Move[]} movesFrom */
export function addFlow(program, starts, movesFrom) {
  /** @type {Map<string, Move[]>[]} */
  const layers = [];
  let size = 0;
  for (let states = starts; states.length; ) {
    const layer = new Map(states.map((state) => [state, movesFrom(state, layers.length)]));
    const moves = [...layer.values()].flat();
    size += moves.length;
    if (size > MOST_VARIABLES) throw tooLarge("the size of the solver's problem");
    layers.push(layer);
    states = [...new Set(moves.flatMap(({ to }) => to ?? []))];
  }
  /** @type {(Move & {variable: number})[][]} */
  const edges = layers.map(() => []);
  /** The variables that leave each state of the next layer. @type {Map<string, number[]>} */
  let onward = new Map();
  for (let layer = layers.length - 1; layer >= 0; layer--) {
    const leaving = new Map();
    /** @type {Map<string | null, number[]>} */
    const arriving = new Map([...onward.keys()].map((state) => [state, []]));
    for (const [state, moves] of layers[layer]) {
      const live = moves.filter(({ to }) => to === null || onward.has(to));
      const added = live.map((move) => ({ ...move, variable: program.addVariable() }));
      for (const { to, variable } of added) arriving.get(to)?.push(variable);
      if (added.length) leaving.set(state, variablesOf(added));
      edges[layer].push(...added);
    }
    for (const [state, out] of onward) program.require(out, 0, 0, arriving.get(state));
    onward = leaving;
  }
  program.require([...onward.values()].flat(), program.items);
  return edges;
}

/** @type {<Edge extends {variable: number}>(edges: Edge[], holds?: (edge: Edge) => unknown) => number[]} */
export const variablesOf = (edges, holds = () => true) =>
  edges.filter(holds).map(({ variable }) => variable);
