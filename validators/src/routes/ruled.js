// RUL-6 to RUL-8: the walk of one row along a route that has `block_if` or `cancel`.
import { CALLS, cached, FAILURES, guardOf, isExempt, stepIds, VERDICTS } from "../common.js";
import { atomOf, atomsIn, blocks, holdsIn } from "../declarations/terms.js";
import { constant, Diagram, FALSE, given, TRUE } from "../solver/diagram.js";
import { broken, contradicted, endsEarly } from "./traces.js";

/** @typedef {import("../declarations/terms.js").Atom} Atom */
/** @typedef {import("../solver/diagram.js").Decision} Decision */
/** Whether each atom, by its column, leads towards a block; null if it is open.
 * @typedef {Map<string, boolean | null>} Leads */

/** The `or` of some guards' flags.
 * @param {string[]} ids @returns {Format.Term} */
function anyFlag(ids) {
  const none = { of: null, guard: null, strata: null, count: null, value: null, test: null };
  return { ...none, op: "or", of: ids.map((guard) => ({ ...none, op: "flag", guard })) };
}

/** A ruled route, within one stratum. */
class RuledRoute {
  /** @type {Map<Decision, Set<string>>} */
  #guardsLeft = new Map();

  /** @param {Format.Route} route @param {string | null} stratum @param {Disclosure} disclosure */
  constructor(route, stratum, disclosure) {
    this.route = route;
    this.stratum = stratum;
    this.ids = stepIds(route);
    this.guards = new Map(this.ids.map((id) => [id, guardOf(disclosure, id)]));
    this.exempt = this.ids.filter((id) => isExempt(guardOf(disclosure, id), stratum));
    this.rule = route.block_if ?? anyFlag(this.ids);
    /** In the order in which they become known, which is that of the diagram's levels. */
    this.atoms = atomsIn(this.rule).sort((a, b) => this.lastStep(a) - this.lastStep(b));
    this.root = route.topology === "sequential" ? this.#diagram() : TRUE;
  }

  /** @param {Atom} atom */
  isVoid(atom) {
    return atom.guards.some((id) => this.exempt.includes(id));
  }

  /** @param {Atom} atom */
  lastStep(atom) {
    return this.isVoid(atom) ? -1 : Math.max(...atom.guards.map((id) => this.ids.indexOf(id)));
  }

  #diagram() {
    const diagram = new Diagram();
    return diagram.condition(this.rule, (leaf) => {
      const atom = atomOf(leaf);
      if (!atom) return constant(holdsIn(leaf, this.stratum));
      if (this.isVoid(atom)) return constant(!atom.towards);
      const level = this.atoms.findIndex(({ column }) => column === atom.column);
      return diagram.node(level, [FALSE, TRUE]);
    });
  }

  /** The guards that the atoms which can still change a node's outcome read.
   * @param {Decision} node @returns {Set<string>} */
  guardsLeft(node) {
    return cached(this.#guardsLeft, node, () => {
      const later = node.children.flatMap((child) => [...this.guardsLeft(child)]);
      return new Set([...(this.atoms[node.level]?.guards ?? []), ...later]);
    });
  }

  /** @param {Atom} atom @param {Alike} row */
  leadOf(atom, { cell }) {
    if (this.isVoid(atom)) return !atom.towards;
    const failed = atom.guards.filter((id) => FAILURES.includes(cell(`${id}__decision`)));
    const policies = failed.map((id) => this.guards.get(id)?.on_failure);
    if (policies.includes("closed")) return true;
    if (policies.length) return policies.includes(null) ? null : false;
    const value = cell(atom.column);
    return VERDICTS.includes(value) ? (value === "flag") === atom.towards : null;
  }

  /** For each step, whether it is due under each filling of the open atoms before it.
   * @param {Leads} leads */
  dueSteps(leads) {
    if (this.route.topology !== "sequential") return this.ids.map(() => [true]);
    let nodes = [this.root];
    return this.ids.map((id, step) => {
      const due = nodes.map((node) => this.guardsLeft(node).has(id));
      for (const [level, atom] of this.atoms.entries()) {
        if (this.lastStep(atom) !== step) continue;
        const lead = leads.get(atom.column);
        const values = lead === null ? [0, 1] : [Number(lead)];
        nodes = [...new Set(nodes.flatMap((node) => values.map((v) => given(node, level, v))))];
      }
      return due;
    });
  }

  /** @param {Leads} leads @param {(atom: Atom) => boolean} leadOpen */
  blocks(leads, leadOpen) {
    return blocks(this.rule, this.stratum, (atom) => leads.get(atom.column) ?? leadOpen(atom));
  }

  /** RUL-8.
   * @param {Leads} leads @param {string[]} cells */
  deciderOf(leads, cells) {
    const closes = cells.map(
      (cell, at) => FAILURES.includes(cell) && this.guards.get(this.ids[at])?.on_failure !== "open",
    );
    const answers = cells.map((cell) => VERDICTS.includes(cell));
    /** @param {number} step */
    const settles = (step) =>
      blocks(
        this.rule,
        this.stratum,
        (atom) => this.lastStep(atom) <= step && leads.get(atom.column) === true,
      );
    const step = cells.findIndex((_, at) => (closes[at] || answers[at]) && settles(at));
    return [step, closes.indexOf(true), answers.indexOf(true)].find((at) => at >= 0) ?? -1;
  }

  /** RUL-7: what is wrong with a row's ending, if anything.
   * @param {Alike} row @param {Leads} leads @param {string[]} cells */
  problemOfEnding(row, leads, cells) {
    /** @param {Atom} atom */
    const isUnanswered = (atom) =>
      atom.guards.some((id) => cells[this.ids.indexOf(id)] === "not_exposed");
    if (row.cell("terminal") === "blocked") {
      return this.blocks(leads, (atom) => !isUnanswered(atom))
        ? null
        : "the rule does not block it";
    }
    if (this.blocks(leads, () => false)) return "the rule blocks it, and it ends otherwise";
    const isUnsettled = this.route.cancel && !endsEarly(row) && this.blocks(leads, isUnanswered);
    return isUnsettled ? "a guard was cancelled before the outcome was settled" : null;
  }

  /** @param {Alike} row @returns {Trace} */
  walk(row) {
    const { cancel } = this.route;
    const leads = new Map(this.atoms.map((atom) => [atom.column, this.leadOf(atom, row)]));
    const isSettled = cancel && this.blocks(leads, () => true) === this.blocks(leads, () => false);
    const faults = [];
    const cells = this.dueSteps(leads).map((due, step) => {
      const id = this.ids[step];
      const cell = row.cell(`${id}__decision`) ?? "not_recorded";
      if (this.exempt.includes(id)) return "not_applicable";
      if (CALLS.includes(cell) && !due.includes(true)) {
        faults.push(broken(`guard ${id} ran where it could not change the outcome`));
      }
      if (cell === "not_exposed" && !due.includes(false) && !cancel && !endsEarly(row)) {
        faults.push(broken(`guard ${id} was due, and did not run`));
      }
      return cell === "not_recorded" && (isSettled || !due.includes(true)) ? "not_exposed" : cell;
    });
    const problem = this.problemOfEnding(row, leads, cells);
    if (problem) faults.push(contradicted(problem));
    const decider = row.cell("terminal") === "blocked" ? this.deciderOf(leads, cells) : -1;
    return { cells, faults, decider };
  }
}

/** @param {Format.Route} route @param {Disclosure} disclosure @returns {(row: Alike) => Trace} */
export function ruleWalker(route, disclosure) {
  /** @type {Map<string | null, RuledRoute>} */
  const strata = new Map();
  return (row) => {
    const stratum = row.cell("stratum");
    return cached(strata, stratum, () => new RuledRoute(route, stratum, disclosure)).walk(row);
  };
}
