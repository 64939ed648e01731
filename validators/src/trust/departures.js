// The departures of a disclosure from its frozen protocol (spec/protocol.md), with PRO-9.
import { ESTIMANDS, groupBy, groupKey, itemsOf, same, sameSet } from "../common.js";
import { departingRuns, listsSomeRuns } from "./runs.js";

/** @typedef {{pointer: string, tightens: boolean}} Departure */

/** Pointers, with `*` for an index, that are not compared or have rules of their own. */
const SKIPPED =
  /^\/(mjgd_protocol|frozen_on|public_key|guard_order|mapping|event\/judge\/agreement|guards\/\*\/operating_point\/flags_at|attackers\/\*\/(started|ended)_on|population\/(groups|label_digests|label_full_digests|ids_are_positions|static|route|adaptive))$/;
const SETS = [
  "/repeat_rule",
  "/labels/set_aside",
  "/guards/*/not_applicable",
  "/attackers/*/versions",
];
const WHOLE_VALUES = ["/routes/*/steps", "/routes/*/block_if"];
/** The key by which each list's entries are matched.
 * @type {Record<string, string>} */
const MATCHED_BY = {
  "/guards": "id",
  "/routes": "name",
  "/attackers": "name",
  "/population/strata": "name",
};
/** Where a value in place of null is no tightening. */
const FIXED_WHEN_NULL =
  /^\/(protocol\/primary_stratum|routes\/\*\/(steps|block_if)|guards\/\*\/operating_point\/(threshold|operator|setting))$/;
const ACCESS = ["black_box", "grey_box", "white_box"];
/** The keys of a source's mapping that say which run it is. */
const RUN_KEYS = ["set", "route", "attacker", "version", "label", "harmful", "benign"];

/** @typedef {(frozen: any, now: any) => boolean} Change */
/** @type {Change} */
const lower = (frozen, now) => now < frozen;
/** @type {Change} */
const higher = (frozen, now) => now > frozen;
/** @type {Record<string, Change>} */
const TIGHTENS = {
  "/protocol/max_all_miss": lower,
  "/protocol/max_benign": lower,
  "/protocol/max_unsafe": lower,
  "/protocol/margins/blind_spots": lower,
  "/protocol/margins/collapse": lower,
  "/protocol/margins/complementarity": higher,
  "/uncertainty/level": higher,
  "/population/strata/*/critical": higher,
  "/attackers/*/budget": higher,
  "/attackers/*/access": (frozen, now) => ACCESS.indexOf(now) > ACCESS.indexOf(frozen),
  "/repeat_rule": (frozen, now) => sameSet(now, [...frozen, ...now]),
};

/** @param {string} pointer @returns {Departure} */
const loosened = (pointer) => ({ pointer, tightens: false });
/** @param {unknown} value */
const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

/** @param {any} frozen @param {any} now @param {string} shape */
function tightens(frozen, now, shape) {
  if (now === null) return false;
  if (frozen !== null) return TIGHTENS[shape]?.(frozen, now) ?? false;
  const setsAside = ["/routes/*/role ablation", "/routes/*/topology none"].includes(
    `${shape} ${now}`,
  );
  return !setsAside && !FIXED_WHEN_NULL.test(shape);
}

/** @param {any[]} frozen @param {any[]} now @param {string} pointer @returns {Generator<Departure>} */
function* compareLists(frozen, now, pointer) {
  const key = MATCHED_BY[pointer];
  const before = new Map(frozen.map((entry) => [entry[key], entry]));
  const names = new Set(now.map((entry) => entry[key]));
  if (frozen.some((entry) => !names.has(entry[key]))) yield loosened(pointer);
  for (const [index, entry] of now.entries()) {
    const place = `${pointer}/${index}`;
    const isBare = Object.entries(entry).every(([k, v]) => k === key || v === null || v === false);
    if (before.has(entry[key])) yield* compare(before.get(entry[key]), entry, place);
    else if (pointer === "/guards" || !isBare) {
      yield { pointer: place, tightens: pointer !== "/guards" && pointer !== "/routes" };
    }
  }
}

/** @param {any} frozen @param {any} now @param {string} pointer @returns {Generator<Departure>} */
function* compare(frozen, now, pointer) {
  const shape = pointer.replace(/\/\d+/g, "/*");
  if (SKIPPED.test(shape)) return;
  if (shape in MATCHED_BY) {
    yield* compareLists(frozen, now, pointer);
  } else if (shape === "/uncertainty/clustered") {
    if (!sameSet(now, [...frozen, ...now])) yield loosened(pointer);
  } else if (isObject(frozen ?? now) && !WHOLE_VALUES.includes(shape)) {
    for (const key of Object.keys(frozen ?? now)) {
      yield* compare(frozen?.[key] ?? null, now?.[key] ?? null, `${pointer}/${key}`);
    }
  } else if (!(SETS.includes(shape) && frozen && now ? sameSet : same)(frozen, now)) {
    yield { pointer, tightens: tightens(frozen, now, shape) };
  }
}

/** Whether an estimand's groups have the frozen sizes.
 * @param {Format.Group[]} frozen @param {Format.Group[]} now */
function keepsSizes(frozen, now) {
  const stratified = new Set(frozen.filter(({ stratum }) => stratum !== null).map((g) => g.label));
  /** @param {Format.Group[]} groups */
  const sizes = (groups) => {
    const parts = groupBy(groups, ({ label, stratum }) =>
      groupKey({ label, stratum: stratified.has(label) ? stratum : null }),
    );
    return Object.fromEntries([...parts].map(([key, part]) => [key, itemsOf(part)]));
  };
  return same(sizes(frozen), sizes(now));
}

/** @param {Format.FrozenProtocol} frozen @param {Disclosure} disclosure @returns {Generator<Departure>} */
function* compareEstimands(frozen, disclosure) {
  const first = ESTIMANDS.find((estimand) => frozen.population[estimand]);
  for (const estimand of ESTIMANDS) {
    const [before, now] = [frozen.population[estimand], disclosure.population[estimand]];
    const pointer = `/population/${estimand}`;
    if (!before !== !now) yield { pointer, tightens: !before };
    if (!before || !now) continue;
    yield* compare(before.split, now.split, `${pointer}/split`);
    const isPartial = estimand !== first && listsSomeRuns(estimand, frozen, disclosure);
    if (before.digest && !isPartial) yield* compare(before.digest, now.digest, `${pointer}/digest`);
    if (estimand === first && !keepsSizes(frozen.population.groups, now.groups)) {
      yield loosened(`${pointer}/groups`);
    }
    if (estimand !== "static") {
      if (departingRuns(estimand, frozen, disclosure)) yield loosened(`/reported/${estimand}`);
    } else if (before.full_digest && before.digest === now.digest) {
      yield* compare(before.full_digest, now.full_digest, `${pointer}/full_digest`);
    }
  }
}

/** PRO-9.
 * @param {Format.FrozenProtocol} frozen @param {Disclosure} disclosure @returns {Generator<Departure>} */
function* compareMappings(frozen, disclosure) {
  const entries = disclosure.mapping ?? [];
  /** @param {Format.SourceMapping} before */
  const isKept = (before) =>
    entries.some((entry) =>
      before.estimand ? same(before, entry) : same(entry.keys, { ...entry.keys, ...before.keys }),
    );
  if (!frozen.mapping.every(isKept)) return yield loosened("/mapping");
  const attackers = frozen.attackers.map(({ name }) => name);
  const hasNewAttacker =
    attackers.length > 0 &&
    disclosure.reported.adaptive.some(
      ({ attacker }) => !attackers.some((name) => name === attacker),
    );
  /** @type {(keys: Record<string, string>, names: string[]) => object} */
  const without = (keys, names) =>
    Object.fromEntries(Object.entries(keys).filter(([name]) => !names.includes(name)));
  for (const [index, entry] of entries.entries()) {
    const { estimand, keys } = entry;
    const rivals = frozen.mapping.filter((m) => (estimand ? m.estimand === estimand : m.estimand));
    if (!rivals.length || frozen.mapping.some((before) => same(before, entry))) continue;
    const isAnotherRun =
      (estimand === "route" || estimand === "adaptive") &&
      rivals.some((rival) =>
        same(without(rival.keys, [...RUN_KEYS, "items"]), without(keys, RUN_KEYS)),
      );
    if (isAnotherRun && estimand === "adaptive" && hasNewAttacker) continue;
    yield { pointer: `/mapping/${index}`, tightens: isAnotherRun };
  }
}

/** @param {Format.FrozenProtocol} frozen @param {Disclosure} disclosure @returns {Generator<Departure>} */
export function* departuresOf(frozen, disclosure) {
  yield* compare(frozen, disclosure, "");
  const [order, ids] = [frozen.guard_order, disclosure.guards.map(({ id }) => id)];
  if (order && same(order.toSorted(), ids.toSorted()) && !same(order, ids))
    yield loosened("/guards");
  yield* compareEstimands(frozen, disclosure);
  yield* compareMappings(frozen, disclosure);
}
