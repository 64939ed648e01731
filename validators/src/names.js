// Names and shapes: DEC-1, DEC-2, CNT-3, RTE-1 and OPS-1.
import { distinct, groupKey, itemsOf } from "./common.js";
import { bound } from "./findings.js";

const ESTIMANDS = ["static", "route", "adaptive"];

/** The names that a disclosure declares, and a check for each kind of fault in them. */
function scopeOf(disclosure, report) {
  const declared = {
    guard: disclosure.guards.map(({ id }) => id),
    stratum: disclosure.population.strata.map(({ name }) => name),
    route: disclosure.routes.map(({ name }) => name),
  };
  const sets = Object.fromEntries(Object.entries(declared).map(([k, v]) => [k, new Set(v)]));
  return {
    declared,
    known(kind, name) {
      const holds = name === null || sets[kind].has(name);
      report.expect(holds, "name-undeclared", `The ${kind} ${name} is not declared.`);
      return holds;
    },
    unique: (what, names) => report.expect(distinct(names), "name-repeated", `${what} repeats.`),
    shaped: (holds, message) => report.expect(holds, "reported-malformed", message),
    agreed: (holds, message) => report.expect(holds, "declarations-contradict", message),
  };
}

function checkGroups(pointer, groups, { known, unique, shaped }) {
  bound("strata", groups.length);
  const scope = (group) =>
    JSON.stringify([group.route, group.attacker, group.version, group.label]);
  unique(
    `A group of ${pointer}`,
    groups.map((group) => scope(group) + groupKey(group)),
  );
  const whole = new Set(groups.filter(({ stratum }) => stratum === null).map(scope));
  for (const group of groups.filter(({ stratum }) => stratum !== null)) {
    known("stratum", group.stratum);
    shaped(!whole.has(scope(group)), `${pointer} mixes named and null strata in ${group.label}.`);
  }
  shaped(Number.isSafeInteger(itemsOf(groups)), `${pointer} has too many items.`);
}

function checkStaticEntry(entry, { declared, shaped }) {
  const ids = new Set(declared.guard);
  const maps = [entry.flagged, entry.leave_one_out, entry.prefix_union].filter(Boolean);
  for (const keys of maps.map(Object.keys)) {
    const exact = ids.size && keys.length === ids.size && keys.every((id) => ids.has(id));
    shaped(exact, `A map of ${groupKey(entry)} does not have the declared guards.`);
  }
  const ranges = [entry.union, entry.all_miss, ...maps.flatMap(Object.values)].filter(Boolean);
  const sound = ranges.every(({ low, high }) => low <= high && high <= entry.items);
  shaped(sound, `A range of ${groupKey(entry)} is reversed or past its items.`);
}

function checkRoute({ name, topology, steps }, { known, agreed }) {
  const expect = (holds, problem) => agreed(holds, `Route ${name} ${problem}.`);
  expect(!steps || !["opaque", "none"].includes(topology), "can have no steps");
  const earlier = new Set();
  for (const step of steps ?? []) {
    known("guard", step.guard);
    expect(!earlier.has(step.guard), "has a step twice");
    const plain = step.when === null && step.on_flag === "block";
    expect(plain || [null, "gated"].includes(topology), "is not gated, and has a gate");
    for (const { strata, guard, decisions } of step.when ?? []) {
      for (const stratum of strata ?? []) known("stratum", stratum);
      expect(!guard === !decisions && (strata || guard), "has an incomplete condition");
      expect(!guard || earlier.has(guard), "has a condition on no earlier step");
      expect(!decisions?.includes("not_recorded"), "has a condition on not_recorded");
    }
    earlier.add(step.guard);
  }
}

function checkOperations({ operations, routes }, { known, unique, shaped, agreed }) {
  for (const list of ["calls", "latency", "cost"]) {
    const entries = operations[list] ?? [];
    const pointer = `/operations/${list}`;
    unique(
      `An entry of ${pointer}`,
      entries.map((e) => JSON.stringify([e.route, e.guard])),
    );
    for (const { route, guard } of entries) {
      shaped(route !== null || guard !== null, `An entry of ${pointer} is about nothing.`);
      const declared = [known("route", route), known("guard", guard)].every(Boolean);
      if (!declared || route === null || guard === null) continue;
      const { topology, steps } = routes.find(({ name }) => name === route);
      const mayRun =
        steps?.some((s) => s.guard === guard) ?? !["opaque", "none"].includes(topology);
      agreed(mayRun, `${pointer} has guard ${guard}, which is no step of route ${route}.`);
    }
  }
}

export function checkNames({ disclosure, report }) {
  const { guards, population, attackers, tensors, reported } = disclosure;
  const scope = scopeOf(disclosure, report);
  const { declared, known, unique, agreed } = scope;
  for (const [kind, names] of Object.entries(declared)) unique(`A ${kind}`, names);
  unique(
    "A guard's name",
    guards.map(({ name }) => name),
  );
  unique(
    "An attacker",
    attackers.map(({ name }) => name),
  );
  const paths = tensors.flatMap(({ path, sealed }) => (sealed ? [path, sealed.path] : [path]));
  unique(
    "A tensor's path",
    paths.map((path) => path.toLowerCase()),
  );

  for (const stratum of guards.flatMap((guard) => guard.not_applicable)) known("stratum", stratum);
  known("stratum", disclosure.protocol?.primary_stratum ?? null);
  for (const id of Object.keys(disclosure.missingness.static)) known("guard", id);
  for (const estimand of ESTIMANDS) {
    checkGroups(`/reported/${estimand}`, reported[estimand], scope);
    checkGroups(`/population/${estimand}/groups`, population[estimand]?.groups ?? [], scope);
  }
  for (const entry of reported.static) checkStaticEntry(entry, scope);
  for (const route of disclosure.routes) checkRoute(route, scope);
  for (const { name, started_on: start, ended_on: end } of attackers) {
    agreed(!start || !end || start <= end, `The attack by ${name} ends before it starts.`);
  }
  checkOperations(disclosure, scope);
}
