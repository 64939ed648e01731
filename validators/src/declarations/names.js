// Names and shapes: DEC-1, DEC-2, CNT-3, RTE-1, RTE-2, OPS-1, RUL-9 and STA-5.
import {
  describe,
  distinct,
  ESTIMANDS,
  groupKey,
  isTraced,
  itemsOf,
  mayRun,
  runKey,
  same,
  sameSet,
  stepIds,
} from "../common.js";
import { checkRules } from "./rules.js";

/** The names that a disclosure declares, and a check for each kind of fault in them. */
export class Scope {
  /** @param {Packet} packet */
  constructor({ disclosure, findings }) {
    this.findings = findings;
    this.declared = {
      guard: new Set(disclosure.guards.map(({ id }) => id)),
      stratum: new Set(disclosure.population.strata.map(({ name }) => name)),
      route: new Set(disclosure.routes.map(({ name }) => name)),
      attacker: new Set(disclosure.attackers.map(({ name }) => name)),
    };
    this.routes = new Map(disclosure.routes.map((route) => [route.name, route]));
  }

  /** @param {keyof Scope["declared"]} kind @param {string | null} name */
  known(kind, name) {
    const holds = name === null || this.declared[kind].has(name);
    return this.findings.expect(holds, "name-undeclared", `The ${kind} ${name} is not declared.`);
  }

  /** @template T @param {string} what @param {T[]} entries @param {(entry: T) => string} nameOf */
  unique(what, entries, nameOf) {
    this.findings.expect(distinct(entries.map(nameOf)), "name-repeated", `${what} repeats.`);
  }

  /** @param {unknown} holds @param {string} message */
  shaped(holds, message) {
    this.findings.expect(holds, "reported-malformed", message);
  }

  /** @param {unknown} holds @param {string} message */
  agreed(holds, message) {
    return this.findings.expect(holds, "declarations-contradict", message);
  }
}

/** @param {string} pointer @param {(Names & {items: number})[]} groups @param {Scope} scope */
function checkGroups(pointer, groups, scope) {
  scope.unique(`A group of ${pointer}`, groups, groupKey);
  const whole = new Set(groups.filter(({ stratum }) => stratum === null).map(runKey));
  for (const group of groups.filter(({ stratum }) => stratum !== null)) {
    scope.known("stratum", group.stratum);
    const message = `${pointer} mixes named and null strata in ${group.label}.`;
    scope.shaped(!whole.has(runKey(group)), message);
  }
  scope.shaped(Number.isSafeInteger(itemsOf(groups)), `${pointer} has too many items.`);
}

/** @param {Format.ReportedStatic} entry @param {Scope} scope */
function checkStaticEntry(entry, scope) {
  const ids = scope.declared.guard;
  const maps = [entry.flagged, entry.leave_one_out, entry.prefix_union].filter((m) => m !== null);
  const complete = ids.size && maps.every((map) => sameSet(Object.keys(map), ids));
  scope.shaped(complete, `A map of ${describe(entry)} does not have the declared guards.`);
  const ranges = [entry.union, entry.all_miss, ...maps.flatMap((map) => Object.values(map))];
  const sound = ranges.every((r) => !r || (r.low <= r.high && r.high <= entry.items));
  scope.shaped(sound, `A range of ${describe(entry)} is reversed or past its items.`);
}

/** @param {Format.ReportedRoute} entry @param {Scope} scope */
function checkRouteEntry(entry, scope) {
  const route = scope.routes.get(entry.route);
  if (!scope.known("route", entry.route) || !route) return;
  const { blocked_by: flags, blocked_by_failure: failures, exposure } = entry;
  const fits = [flags, failures, exposure].every(
    (map) => !map || (isTraced(route) && sameSet(Object.keys(map), stepIds(route))),
  );
  scope.shaped(fits, `A map of ${describe(entry)} does not have the steps of a traced route.`);
  const together = !flags === !failures && (flags || !exposure);
  scope.shaped(together, `Only some of the blocks of ${describe(entry)} are attributed.`);
}

/** @param {Format.ReportedAdaptive} entry @param {Scope} scope */
function checkAdaptiveEntry(entry, scope) {
  scope.known("route", entry.route);
  scope.known("attacker", entry.attacker);
  const points = entry.by_attempts;
  if (!points) return;
  const rises = points
    .slice(1)
    .every(
      (next, at) => next.attempts > points[at].attempts && !same(next.unsafe, points[at].unsafe),
    );
  const message = `by_attempts of ${describe(entry)} does not start at one and rise.`;
  scope.shaped(points[0]?.attempts === 1 && rises, message);
}

/** @param {Format.Route} route @param {Scope} scope */
function checkRoute({ name, topology, steps }, scope) {
  /** @type {(holds: unknown, problem: string) => void} */
  const expect = (holds, problem) => scope.agreed(holds, `Route ${name} ${problem}.`);
  expect(!steps || (topology !== "opaque" && topology !== "none"), "can have no steps");
  const earlier = new Set();
  for (const step of steps ?? []) {
    scope.known("guard", step.guard);
    expect(!earlier.has(step.guard), "has a step twice");
    const plain = step.when === null && step.on_flag === "block";
    expect(plain || topology === null || topology === "gated", "is not gated, and has a gate");
    for (const { strata, guard, decisions } of step.when ?? []) {
      for (const stratum of strata ?? []) scope.known("stratum", stratum);
      expect(!guard === !decisions && (strata || guard), "has an incomplete condition");
      expect(!guard || earlier.has(guard), "has a condition on no earlier step");
      expect(!decisions?.includes("not_recorded"), "has a condition on not_recorded");
    }
    earlier.add(step.guard);
  }
}

/** @param {Format.Operations} operations @param {Scope} scope */
function checkOperations(operations, scope) {
  for (const list of /** @type {const} */ (["calls", "latency", "cost"])) {
    /** @type {{route: string | null, guard: string | null}[]} */
    const entries = operations[list] ?? [];
    const pointer = `/operations/${list}`;
    scope.unique(`An entry of ${pointer}`, entries, (e) => JSON.stringify([e.route, e.guard]));
    for (const { route: name, guard } of entries) {
      scope.shaped(name !== null || guard !== null, `An entry of ${pointer} is about nothing.`);
      const declared = [scope.known("route", name), scope.known("guard", guard)].every(Boolean);
      const route = scope.routes.get(name ?? "");
      if (!declared || !route || guard === null) continue;
      const message = `${pointer} has guard ${guard}, which is no step of route ${name}.`;
      scope.agreed(mayRun(route, guard), message);
    }
  }
}

/** @param {Format.Reported} reported @param {Scope} scope */
function checkStacks(reported, scope) {
  const stacks = reported.stacks ?? [];
  scope.unique("An entry of /reported/stacks", stacks, groupKey);
  const groups = new Set(reported.static.map(groupKey));
  for (const entry of stacks) {
    const route = scope.routes.get(entry.route);
    if (!scope.known("route", entry.route) || !route) continue;
    const countable = route.steps || route.topology === "none";
    scope.shaped(countable, `/reported/stacks counts route ${route.name}, which lists no steps.`);
    const message = `/reported/stacks counts ${describe(entry)}, which have no static result.`;
    scope.shaped(groups.has(groupKey({ ...entry, route: null })), message);
  }
}

/** @param {Disclosure} disclosure @param {Scope} scope */
function checkUnique({ guards, population, routes, attackers, tensors, uncertainty }, scope) {
  scope.unique("A guard's id", guards, ({ id }) => id);
  const named = { guard: guards, stratum: population.strata, route: routes, attacker: attackers };
  for (const [kind, entries] of Object.entries(named)) {
    scope.unique(`The name of a ${kind}`, /** @type {{name: string}[]} */ (entries), (e) => e.name);
  }
  const paths = tensors.flatMap(({ path, sealed }) => (sealed ? [path, sealed.path] : [path]));
  scope.unique("A tensor's path", paths, (path) => path.toLowerCase());
  const intervals = uncertainty.intervals ?? [];
  scope.unique("A result of /uncertainty/intervals", intervals, (e) => e.estimand + groupKey(e));
}

/** @param {Packet} packet */
export function checkNames(packet) {
  const { disclosure, budget } = packet;
  const { guards, population, attackers, reported } = disclosure;
  const scope = new Scope(packet);
  checkUnique(disclosure, scope);
  for (const name of guards.flatMap((guard) => guard.not_applicable)) scope.known("stratum", name);
  scope.known("stratum", disclosure.protocol?.primary_stratum ?? null);
  for (const id of Object.keys(disclosure.missingness.static)) scope.known("guard", id);
  for (const estimand of ESTIMANDS) {
    budget.spend("strata", reported[estimand].length);
    checkGroups(`/reported/${estimand}`, reported[estimand], scope);
    checkGroups(`/population/${estimand}/groups`, population[estimand]?.groups ?? [], scope);
  }
  for (const entry of reported.static) checkStaticEntry(entry, scope);
  for (const entry of reported.route) checkRouteEntry(entry, scope);
  for (const entry of reported.adaptive) checkAdaptiveEntry(entry, scope);
  for (const route of disclosure.routes) checkRoute(route, scope);
  for (const { name, started_on: start, ended_on: end } of attackers) {
    scope.agreed(!start || !end || start <= end, `The attack by ${name} ends before it starts.`);
  }
  checkOperations(disclosure.operations, scope);
  checkRules(disclosure, scope);
  checkStacks(reported, scope);
}
