// Integer programs over counts of items, solved by HiGHS and checked again in integers.
import { loadHighs } from "#platform";
import { Fault } from "../findings.js";

/** Past this many items, the solver's doubles are not reliable (spec/limits.md). */
const MOST_ITEMS = 100_000_000;
const MOST_VARIABLES = 200_000;
/** HiGHS's number for the method that can go on from a solution when only the costs change. */
const PRIMAL_SIMPLEX = 4;

/** @typedef {import("highs").Highs} Highs */
/** The least (`low`) or greatest (`high`) sum of some variables.
 * @typedef {{terms: number[], end: End}} Goal */

/** @type {(terms: number[], values: Float64Array) => number} */
const totalOf = (terms, values) => terms.reduce((total, term) => total + values[term], 0);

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

  /** @param {Float64Array} values */
  #isSolution(values) {
    return (
      values.every((value) => value >= 0) &&
      this.rows.every(({ plus, minus, low, high }) => {
        const value = totalOf(plus, values) - totalOf(minus, values);
        return low <= value && value <= high;
      })
    );
  }

  /** @returns {import("highs").ModelData} */
  #modelData() {
    const { variables: numCols, rows } = this;
    const starts = [0];
    for (const { plus, minus } of rows) {
      starts.push(starts[starts.length - 1] + plus.length + minus.length);
    }
    const size = { numCols, numRows: rows.length };
    return {
      ...size,
      colCost: new Float64Array(numCols),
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
   * @param {Highs} highs @param {import("highs").Model} model @param {Goal} goal */
  #run(highs, model, { terms, end }) {
    const { budget, variables } = this;
    const { optimal, infeasible, timeLimit } = highs.constants.modelStatus;
    const costs = new Float64Array(variables);
    for (const variable of terms) costs[variable] = end === "low" ? 1 : -1;
    // A model's clock goes on from its earlier runs.
    const seconds = model.getRunTime() + Math.max(0, budget.left("solver_seconds"));
    return budget.timed(() => {
      model.changeColsCost({ kind: "range", from: 0, to: variables - 1 }, costs);
      model.options.set({ output_flag: false, time_limit: seconds });
      model.run();
      const status = model.getModelStatus();
      if (status === infeasible) return null;
      if (status === timeLimit) throw budget.exceeded("solver_seconds");
      if (status !== optimal) throw new Error(`The solver ended with the status ${status}.`);
      return model.getSolution().colValue;
    });
  }

  /** The best solution in integers, by a search.
   * @param {Highs} highs @param {Goal} goal @param {"on" | "off"} presolve
   * @param {{colLower?: Float64Array, colUpper?: Float64Array}} [bounds] Narrower ones. */
  #search(highs, goal, presolve, bounds) {
    const integrality = new Int32Array(this.variables).fill(1);
    const values = highs.withModel({ ...this.#modelData(), ...bounds, integrality }, (model) => {
      model.options.set({ presolve, mip_rel_gap: 0, mip_abs_gap: 0 });
      // This heuristic takes longer than most of these searches do.
      model.options.set({ mip_heuristic_run_feasibility_jump: false });
      return this.#run(highs, model, goal)?.map(Math.round);
    });
    if (values && !this.#isSolution(values))
      throw new Error("The solver's answer fails in integers.");
    return values;
  }

  /** The best solution in integers. One that is as good as the best in fractions needs no proof.
   * @param {Highs} highs @param {Goal} goal @param {Float64Array | null} fractions */
  #inIntegers(highs, goal, fractions) {
    // "Impossible" needs two different runs to agree.
    if (!fractions) return this.#search(highs, goal, "off");
    /** @param {Float64Array} values */
    const isBest = (values) =>
      Math.abs(totalOf(goal.terms, values) - totalOf(goal.terms, fractions)) < 0.5;
    const rounded = fractions.map(Math.round);
    if (this.#isSolution(rounded) && isBest(rounded)) return rounded;
    const near = this.#search(highs, goal, "on", {
      colLower: fractions.map((value) => Math.max(0, Math.floor(value + 1e-6))),
      colUpper: fractions.map((value) => Math.max(0, Math.ceil(value - 1e-6))),
    });
    if (near && isBest(near)) return near;
    return this.#search(highs, goal, "on") ?? this.#search(highs, goal, "off");
  }

  /** Each goal's best sum, or null if nothing is possible.
   * @param {Goal[]} goals @param {(at: number) => void} [onStart] */
  async extremes(goals, onStart) {
    if (!goals.length) return [];
    if (!this.variables) return goals.map(() => (this.#isSolution(new Float64Array()) ? 0 : null));
    if (this.rows.some(({ low, high }) => low > high)) return goals.map(() => null);
    loading ??= loadHighs();
    const highs = await loading;
    // The best flow in fractions is usually whole already, and is a few steps from the last one.
    return highs.withModel(this.#modelData(), (relaxed) =>
      goals.map((goal, at) => {
        onStart?.(at);
        const fractions = this.#run(highs, relaxed, goal);
        relaxed.options.set({ simplex_strategy: PRIMAL_SIMPLEX });
        const values = this.#inIntegers(highs, goal, fractions);
        return values ? totalOf(goal.terms, values) : null;
      }),
    );
  }

  async isFeasible() {
    const [best] = await this.extremes([{ terms: [], end: "low" }]);
    return best !== null;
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
