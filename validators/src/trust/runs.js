// The runs of routes and attacks, against those that a protocol froze: PRO-7 and PRO-10.
import {
  describe,
  groupBy,
  itemsOf,
  mayShip,
  own,
  RUN_ESTIMANDS,
  runKey,
  sameSet,
} from "../common.js";

/** @param {Estimand} estimand @param {Disclosure} disclosure */
const reportedRuns = (estimand, { reported }) =>
  groupBy(/** @type {RunEntry[]} */ (reported[estimand]), runKey);

/** A test of whether a digest is the only one of its kind that the disclosure gives a run.
 * @param {Estimand} estimand @param {Disclosure} disclosure
 * @returns {(key: string, kind: "digest" | "full_digest", digest: string | undefined) => boolean} */
function digestTest(estimand, { population }) {
  const runs = groupBy(population[estimand]?.runs ?? [], runKey);
  return (key, kind, digest) =>
    sameSet(
      [digest],
      (runs.get(key) ?? []).map((run) => run[kind]),
    );
}

/** Whether the payload lists some of an estimand's runs, and not every one that is reported.
 * @param {Estimand} estimand @param {Format.FrozenProtocol} frozen @param {Disclosure} disclosure */
export function listsSomeRuns(estimand, frozen, disclosure) {
  const listed = new Set(frozen.population[estimand]?.runs.map(runKey));
  return (
    listed.size > 0 && [...reportedRuns(estimand, disclosure).keys()].some((k) => !listed.has(k))
  );
}

/** Whether the reported runs depart from those that were frozen.
 * @param {"route" | "adaptive"} estimand @param {Format.FrozenProtocol} frozen
 * @param {Disclosure} disclosure */
export function departingRuns(estimand, frozen, disclosure) {
  const runs = frozen.population[estimand]?.runs ?? [];
  const { route: routes, adaptive: attacks } = disclosure.reported;
  if (!runs.length && estimand === "route") {
    return frozen.routes.filter(mayShip).some(({ name }) => !routes.some((e) => e.route === name));
  }
  if (!runs.length) {
    return frozen.attackers.some(({ name }) => !attacks.some((e) => e.attacker === name));
  }
  const [reported, isOnly] = [reportedRuns(estimand, disclosure), digestTest(estimand, disclosure)];
  return runs.some(
    (run) =>
      itemsOf(reported.get(runKey(run)) ?? []) !== run.items ||
      !isOnly(runKey(run), "digest", run.digest) ||
      (run.full_digest && !isOnly(runKey(run), "full_digest", run.full_digest)),
  );
}

/** The runs that a payload with no `runs` stands for. A part that is left out may be anything.
 * @param {"route" | "adaptive"} estimand @param {Format.FrozenProtocol} frozen
 * @returns {Omit<Names, "stratum">[]} */
function impliedRuns(estimand, { routes, attackers }) {
  if (estimand === "route") {
    const shipping = routes.filter(mayShip).map(({ name }) => name);
    return shipping.flatMap((route) => ["harmful", "benign"].map((label) => ({ route, label })));
  }
  if (!attackers.length) return [{ label: "harmful" }];
  return attackers.flatMap(({ name: attacker, versions }) =>
    versions && new Set(versions).size > 1
      ? versions.map((version) => ({ attacker, version, label: "harmful" }))
      : [{ attacker, label: "harmful" }],
  );
}

/** PRO-7: a message for each run whose items could have been chosen by their outcomes.
 * @param {Format.FrozenProtocol} frozen @param {Disclosure} disclosure */
export function* unplannedRuns(frozen, disclosure) {
  const { population } = frozen;
  const sizes = groupBy(population.groups, ({ label }) => label);
  for (const estimand of RUN_ESTIMANDS) {
    const listed = new Set(population[estimand]?.runs.map(runKey));
    const [reported, isOnly] = [
      reportedRuns(estimand, disclosure),
      digestTest(estimand, disclosure),
    ];
    for (const [key, entries] of reported) {
      const { label } = entries[0];
      const full = own(population.label_full_digests, label);
      const isWhole =
        itemsOf(entries) === itemsOf(sizes.get(label) ?? []) &&
        isOnly(key, "digest", own(population.label_digests, label)) &&
        (!full || isOnly(key, "full_digest", full));
      if (listed.has(key) || isWhole) continue;
      yield `The run on ${describe({ ...entries[0], stratum: null })} is not of the frozen items.`;
    }
    if (!reported.size || !population[estimand] || listed.size) continue;
    const firsts = [...reported.values()].map(
      ([entry]) => /** @type {Record<string, any>} */ (entry),
    );
    for (const run of impliedRuns(estimand, frozen).filter(({ label }) => sizes.has(label))) {
      if (firsts.some((entry) => Object.entries(run).every(([k, name]) => entry[k] === name)))
        continue;
      yield `There is no ${estimand} result on ${describe({ ...run, stratum: null })}.`;
    }
  }
}
