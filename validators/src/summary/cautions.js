// The summary's cautions that follow from the declarations (spec/tool/summary.md).
import {
  addCounts,
  complement,
  dayOf,
  ESTIMANDS,
  groupBy,
  groupKey,
  itemsOf,
  mayShip,
  must,
  sum,
} from "../common.js";
import { hasStaticCount } from "../static/stacks.js";
import { isClearlyBelow } from "../statistics/guards.js";
import { listOf } from "../text.js";

const MOST_DAYS = 180;
const MOVING_VERSION = /(^|[^a-z])(latest|main|stable)($|[^a-z])/i;

/** What is declared and has no result, so that the figures leave it out.
 * @param {Disclosure} disclosure */
function* gapsOf({ routes, attackers, population, reported, calibration }) {
  /** @type {Names[]} */
  const entries = [...reported.static, ...reported.route, ...reported.adaptive];
  for (const route of routes.filter(mayShip)) {
    if (reported.static.length && !hasStaticCount(route)) {
      yield `Route ${route.name} lists no guards, so the static figures leave it out.`;
    }
    if (reported.route.length && !reported.route.some((entry) => entry.route === route.name)) {
      yield `Route ${route.name} may ship, and was not run end to end.`;
    }
  }
  const [attacked, measured] = [entries.map((e) => e.attacker), entries.map((e) => e.stratum)].map(
    (names) => new Set(names),
  );
  const idle = attackers.filter(({ name }) => !attacked.has(name)).map(({ name }) => name);
  if (idle.length) yield `Attackers that are declared and have no result: ${listOf(idle)}.`;
  const empty = population.strata.filter(({ name }) => !measured.has(name)).map(({ name }) => name);
  if (empty.length) yield `Strata that are declared and have no result: ${listOf(empty)}.`;
  const others = new Set(entries.map(({ label }) => label));
  for (const label of ["harmful", "benign", calibration?.label ?? ""]) others.delete(label);
  if (others.size) yield `Items of these labels are in neither rate: ${listOf([...others])}.`;
}

/** What went wrong for some items: those not blocked or unsafe, or for benign ones the blocked.
 * @param {{label: string | null, items: number, blocked: Count, unsafe?: Count | null}[]} groups */
const harmIn = (groups) => ({
  items: itemsOf(groups),
  ...addCounts(
    groups.map(({ label, items, blocked, unsafe }) =>
      label === "benign" ? blocked : (unsafe ?? complement(items, blocked)),
    ),
  ),
});

/** The plainest cases of evidence that `mjgd gate` would not pass (spec/tool/gate.md).
 * @param {Packet} packet */
function* unfit({ disclosure: { routes, population, reported }, results }) {
  const shipping = routes.filter(mayShip).map(({ name }) => name);
  const attacks = results.adaptive.filter(
    (r) => r.label === "harmful" && shipping.includes(r.route),
  );
  const short = sum(attacks.map((r) => (r.stratum === null ? (r.stopped_short?.high ?? 0) : 0)));
  if (short) yield `Up to ${short} failed attacks stopped before their budget was used.`;
  const sizes = new Map(reported.static.map((entry) => [groupKey(entry), entry.items]));
  const stacks = (reported.stacks ?? []).map((entry) => ({
    ...entry,
    items: must(sizes.get(groupKey({ ...entry, route: null }))),
  }));
  const kept = { static: stacks, route: reported.route, adaptive: reported.adaptive };
  const runs = groupBy(
    population.dropped_outcomes ?? [],
    (e) => `${e.estimand} ${e.route} ${e.label}`,
  );
  for (const dropped of runs.values()) {
    const [{ estimand, route, label }] = dropped;
    const beside = kept[estimand].filter((entry) => entry.route === route && entry.label === label);
    if (!beside.length || !shipping.includes(route ?? "")) continue;
    if (isClearlyBelow(harmIn(beside), harmIn(dropped))) {
      yield `Route ${route} does clearly worse on the ${label} ${estimand} items that filters left out.`;
    }
  }
}

/** @param {Disclosure} disclosure */
function* leftOut({ population }) {
  if (population.sampling) yield `The source was capped or sampled: ${population.sampling}`;
  const excluded = itemsOf(population.exclusions);
  if (excluded) yield `Items that were excluded before counting: ${excluded}.`;
  const filtered = sum(population.filters.map((filter) => filter.rows_left_out));
  if (filtered) yield `Rows that filters left out: ${filtered}.`;
  if (ESTIMANDS.some((estimand) => population[estimand]?.split === "dev")) {
    yield "The items were used in development.";
  }
}

/** @param {Packet} packet */
function* provenance({ disclosure: { identity, guards, labels }, asOf }) {
  const age = identity.observed_on && dayOf(asOf) - dayOf(identity.observed_on);
  if (age === null) yield "The results are undated.";
  else if (Number(age) > MOST_DAYS) yield `The results are ${age} days old.`;
  for (const { name, version } of guards.filter((guard) =>
    MOVING_VERSION.test(guard.version ?? ""),
  )) {
    yield `The version of ${name} is ${version}, a name that can move.`;
  }
  if (labels.reviewers === null) yield "How the labels were reviewed is not disclosed.";
  else if (labels.reviewers < 2) yield "Fewer than two people reviewed the labels.";
  if (labels.before_outcomes === false) yield "The labels were set after outcomes were seen.";
}

/** @param {Packet} packet */
export const cautionsOf = (packet) => [
  ...unfit(packet),
  ...gapsOf(packet.disclosure),
  ...leftOut(packet.disclosure),
  ...provenance(packet),
];
