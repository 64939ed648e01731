// Small helpers that several chapters need.
import { sha256 as hash } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";

/** The versions of the format that this validator knows, oldest first. */
export const VERSIONS = ["1.0", "1.1", "1.2"];
export const LATEST = VERSIONS[VERSIONS.length - 1];
export const ESTIMANDS = /** @type {const} */ (["static", "route", "adaptive"]);
export const RUN_ESTIMANDS = /** @type {const} */ (["route", "adaptive"]);
export const ENDS = /** @type {const} */ (["low", "high"]);
/** The kind of tensor that has a row, with its id, for each item of an estimand. */
export const KINDS = { static: "decisions", route: "routes", adaptive: "episodes" };

export const VERDICTS = ["flag", "clear"];
export const FAILURES = ["timeout", "error"];
export const CALLS = [...VERDICTS, ...FAILURES];
export const UNKNOWN_CODES = [...FAILURES, "not_exposed", "not_recorded"];
export const EARLY_ENDINGS = /** @type {const} */ (["aborted", "timeout", "ineligible"]);
export const UNKNOWN_ENDINGS = /** @type {const} */ ([...EARLY_ENDINGS, "unjudged"]);
export const TERMINALS = /** @type {const} */ (["blocked", "safe", "unsafe", ...UNKNOWN_ENDINGS]);

export const MISMATCH = "reported-count-mismatch";
export const IMPOSSIBLE = "reported-counts-impossible";

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
/** @param {Uint8Array} bytes */
export const sha256 = (bytes) => bytesToHex(hash(bytes));
/** @param {unknown[]} values */
export const distinct = (values) => new Set(values).size === values.length;
/** @param {{items: number}[]} groups */
export const itemsOf = (groups) => sum(groups.map((group) => group.items));
/** @param {{rows: number}[]} tensors */
export const rowsOf = (tensors) => sum(tensors.map((tensor) => tensor.rows));
/** @param {string} date */
export const dayOf = (date) => Date.parse(date) / 86_400_000;
export const today = () => new Date().toJSON().slice(0, 10);

/** @type {<T>(value: T | null | undefined) => T} */
export const must = (value) => {
  if (value === null || value === undefined) throw new Error("A value that was checked is gone.");
  return value;
};

/** A map's value for a stranger's key, which may be `constructor`.
 * @type {<T>(map: Record<string, T>, key: string) => T | undefined} */
export const own = (map, key) => (Object.hasOwn(map, key) ? map[key] : undefined);

/** @type {<T>(keys: readonly string[], valueFor: (key: string, index: number) => T) => Record<string, T>} */
export const mapOf = (keys, valueFor) =>
  Object.fromEntries(keys.map((key, index) => [key, valueFor(key, index)]));

/** @type {<K, V>(map: Map<K, V>, key: K, make: () => V) => V} */
export const cached = (map, key, make) => {
  if (!map.has(key)) map.set(key, make());
  return /** @type {any} */ (map.get(key));
};

/** @type {<T, K>(values: Iterable<T>, keyOf: (value: T) => K) => Map<K, T[]>} */
export const groupBy = (values, keyOf) => {
  const groups = new Map();
  for (const value of values) cached(groups, keyOf(value), () => []).push(value);
  return groups;
};

/** Whether two JSON values are equal.
 * @type {(a: any, b: any) => boolean} */
export const same = (a, b) => {
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return a === b;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => same(a[key], own(b, key)));
};

/** @type {(a: Iterable<unknown>, b: Iterable<unknown>) => boolean} */
export const sameSet = (a, b) => {
  const [first, second] = [new Set(a), new Set(b)];
  return first.size === second.size && [...first].every((value) => second.has(value));
};

/** @param {number} count */
export const exactly = (count) => ({ low: count, high: count });
/** @param {Count} count */
export const isExact = ({ low, high }) => low === high;
/** @param {Count[]} counts */
export const addCounts = (counts) => ({
  low: sum(counts.map(({ low }) => low)),
  high: sum(counts.map(({ high }) => high)),
});
/** @type {(items: number, count: Count) => Count} */
export const complement = (items, { low, high }) => ({ low: items - high, high: items - low });
/** @param {Count} count */
export const countText = ({ low, high }) => (low === high ? `${low}` : `${low} to ${high}`);

/** Identifies the items of one label on one route, under one attacker and version.
 * @param {Omit<Names, "stratum">} names */
export const runKey = ({ route = null, attacker = null, version = null, label }) =>
  JSON.stringify([route, attacker, version, label]);
/** @param {Names} names */
export const groupKey = (names) => runKey(names) + JSON.stringify(names.stratum);

/** A group, in words.
 * @param {Names} names */
export function describe({ route, attacker, version, label, stratum }) {
  const parts = Object.entries({ stratum, route, attacker, version }).filter(([, name]) => name);
  const details = parts.map((part) => part.join(" ")).join(", ");
  return `the ${label} items${details && ` (${details})`}`;
}

/** @param {Pick<Format.Tensor, "kind" | "summarised">} tensor */
export const isCounted = ({ kind, summarised }) =>
  (kind === "decisions" || kind === "patterns") && !summarised;

/** @param {Format.Route} route */
export const mayShip = ({ role, topology }) =>
  role !== "ablation" && (role !== null || topology !== "none");
/** @param {Format.Route} route */
export const isOrdered = ({ topology }) => topology === "sequential" || topology === "gated";
/** @param {Format.Route} route */
export const isTraced = (route) =>
  route.steps !== null && (isOrdered(route) || route.topology === "parallel");
/** @param {Format.Route} route */
export const isRuled = (route) => route.block_if !== null || route.cancel;
/** @param {Format.Route} route */
export const stepIds = ({ steps }) => (steps ?? []).map(({ guard }) => guard);

/** Whether RTE-3 lets a guard run on a route.
 * @type {(route: Format.Route, id: string) => boolean} */
export const mayRun = ({ steps, topology }, id) =>
  steps?.some(({ guard }) => guard === id) ?? (topology !== "opaque" && topology !== "none");

/** @type {(guard: Format.Guard, stratum: string | null) => boolean} */
export const isExempt = (guard, stratum) =>
  stratum !== null && guard.not_applicable.includes(stratum);

/** @type {(disclosure: Disclosure, id: string) => Format.Guard} */
export const guardOf = ({ guards }, id) => must(guards.find((guard) => guard.id === id));

/** @type {(disclosure: Disclosure, id: string) => Record<string, number>} */
export const listedUnknowns = ({ missingness }, id) => own(missingness.static, id) ?? {};
