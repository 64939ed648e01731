// The summary of the stack that ships (spec/tool/summary.md). It bears on no verdict.
import { complement, ESTIMANDS, groupKey, itemsOf, mayShip, stepIds } from "../common.js";
import { Fault } from "../findings.js";
import { hasStaticCount, isAnyGuard } from "../static/stacks.js";
import { byCodePoint } from "../text.js";
import { calibratedLimits } from "./calibrated.js";
import { cautionsOf } from "./cautions.js";
import { Figures } from "./figures.js";

/** @typedef {import("./figures.js").Figure} Figure */
/** @typedef {import("../statistics/rates.js").Rates} Rates */
/** @typedef {import("../statistics/rates.js").Rated} Rated */

/** For ordering: no bound ranks above any bound.
 * @param {Figure} figure */
const boundOf = ({ upper }) => upper ?? 2;

/** Orders figures from the worst: by rate, count, bound, fewest items, low end, estimand and name.
 * @type {(a: Figure, b: Figure) => number} */
const byRate = (a, b) =>
  b.count.high / b.items - a.count.high / a.items ||
  b.count.high - a.count.high ||
  boundOf(b) - boundOf(a) ||
  a.items - b.items ||
  b.count.low - a.count.low ||
  ESTIMANDS.indexOf(a.estimand) - ESTIMANDS.indexOf(b.estimand) ||
  byCodePoint(groupKey(a), groupKey(b));

/** The figure with the highest rate, and the one with the highest bound.
 * @param {Figure[]} figures */
function worstOf(figures) {
  const sorted = figures.toSorted(byRate);
  return { rate: sorted.at(0), bound: sorted.toSorted((a, b) => boundOf(b) - boundOf(a)).at(0) };
}

/** @param {Figure[]} figures */
const totalsIn = (figures) => figures.filter(({ stratum }) => stratum === null);

/** The figures of strata, unless there is only one stratum.
 * @param {Figure[]} figures */
function strataIn(figures) {
  const strata = figures.filter(({ stratum }) => stratum !== null);
  return new Set(strata.map(({ stratum }) => stratum)).size > 1 ? strata : [];
}

/** The static results of each route that may ship, or of all the guards if none is declared.
 * @param {Packet} packet @param {Rates} rates */
async function shippedStatic({ disclosure: { routes } }, rates) {
  if (!routes.length) return { results: rates.of("static"), uncounted: null };
  const results = [];
  try {
    for (const route of routes.filter(mayShip).filter(hasStaticCount)) {
      results.push(await rates.ofStack(route));
    }
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return { results: [], uncounted: error.message };
  }
  return { results: results.flat(), uncounted: null };
}

/** The guard that misses the fewest items of a label.
 * @param {Packet} packet @param {string} label */
function bestGuard({ disclosure, results }, label) {
  const totals = results.static.filter(({ stratum }) => stratum === null);
  const [total, benign] = [label, "benign"].map((name) => totals.find((r) => r.label === name));
  if (!total || disclosure.guards.length < 2) return null;
  const alarms = (/** @type {Format.Guard} */ guard) => benign?.flagged[guard.id].high ?? 0;
  const [{ id, name }] = disclosure.guards.toSorted(
    (a, b) => total.flagged[b.id].low - total.flagged[a.id].low || alarms(a) - alarms(b),
  );
  return {
    id,
    name,
    misses: { count: complement(total.items, total.flagged[id]), items: total.items },
    flags: benign ? { count: benign.flagged[id], items: benign.items } : null,
  };
}

/** What was measured, in the disclosure's own words.
 * @param {Disclosure} disclosure */
function declarationsOf(disclosure) {
  const { identity, population, guards, routes, reported } = disclosure;
  const labels = [...new Set(reported.static.map(({ label }) => label))];
  return {
    title: identity.title,
    publisher: identity.publisher,
    observed_on: identity.observed_on,
    source: population.source,
    source_version: population.version,
    non_claims: disclosure.non_claims,
    items: labels.map((label) => ({
      label,
      items: itemsOf(reported.static.filter((g) => g.label === label)),
    })),
    guards: guards.map(({ id, name, version }) => ({ id, name, version })),
    routes: routes.map((route) => ({
      name: route.name,
      topology: route.topology,
      may_ship: mayShip(route),
      guards: stepIds(route),
      any_guard: isAnyGuard(route, disclosure),
      block_if: route.block_if,
    })),
  };
}

/** @param {Packet} packet @param {Rates} rates */
export async function summarise(packet, rates) {
  const { disclosure } = packet;
  packet.onProgress?.("Working out the summary");
  const shipping = new Set(disclosure.routes.filter(mayShip).map(({ name }) => name));
  /** @param {Rated} result */
  const ships = ({ route }) => shipping.has(route ?? "");
  const unions = rates.of("static");
  const { results: stacks, uncounted } = await shippedStatic(packet, rates);
  const [routes, attacks] = [rates.of("route"), rates.of("adaptive")];
  const labels = [...unions, ...routes, ...attacks].map((result) => result.label);
  const label = labels.includes("harmful")
    ? "harmful"
    : (labels.find((l) => l !== "benign") ?? "harmful");
  const figures = new Figures(packet);
  /** @type {(results: Rated[], ofLabel: string, name: string) => Figure[]} */
  const figuresOf = (results, ofLabel, name) =>
    results.filter((result) => result.label === ofLabel).map((result) => figures.of(result, name));

  const [missed, blocked] = disclosure.routes.length
    ? ["missed", "blocked"]
    : ["all_miss", "union"];
  const through = [
    figuresOf(stacks, label, missed),
    figuresOf(routes.filter(ships), label, "unsafe"),
    figuresOf(attacks.filter(ships), label, "unsafe"),
  ];
  const burden = [
    ...figuresOf(stacks, "benign", blocked),
    ...figuresOf(routes.filter(ships), "benign", "blocked"),
  ];
  const [totals, strata] = [totalsIn, strataIn].map((part) =>
    [...through, burden].map(part).map(worstOf),
  );
  const isUnion = disclosure.routes.filter(mayShip).every((route) => isAnyGuard(route, disclosure));
  const allGuards = totalsIn(figuresOf(unions, label, "all_miss"));
  return {
    through: totals.slice(0, -1).flatMap(({ rate }) => rate ?? []),
    burden: totals.at(-1)?.rate ?? null,
    weakest: strata.flatMap(({ rate }) => rate ?? []),
    highest_bounds: [...totals, ...strata].flatMap(({ rate, bound }) =>
      bound && bound !== rate ? bound : [],
    ),
    /** The figures with the highest bounds on static misses and on burden, to hold to a limit. */
    worst_bounds: { misses: worstOf(through[0]).bound, burden: worstOf(burden).bound },
    calibrated: calibratedLimits(packet, (name) => figuresOf(stacks, name, blocked)),
    all_guards: isUnion && stacks.length ? null : (allGuards.at(0) ?? null),
    best_guard: bestGuard(packet, label),
    uncounted,
    ...declarationsOf(disclosure),
    cautions: cautionsOf(packet),
  };
}

/** @typedef {Awaited<ReturnType<typeof summarise>>} Summary */
