// OLD-1: the keys of the single file, as a JSON Schema.

/** An object with exactly these keys, all required but `optional`.
 * @param {Record<string, object>} properties @param {string[]} optional */
const keys = (properties, optional = []) => ({
  type: "object",
  properties,
  required: Object.keys(properties).filter((key) => !optional.includes(key)),
  additionalProperties: false,
});
/** @param {object} items @param {string[]} having */
const list = (items, having = []) => ({
  type: "array",
  items,
  ...(having.length && {
    uniqueItems: true,
    allOf: having.map((value) => ({ contains: { const: value } })),
  }),
});
/** @param {string} pattern */
const matching = (pattern) => ({ type: "string", pattern });
/** @param {string[]} values */
const oneOf = (...values) => ({ enum: values });

const TEXT = { ...matching("[^\\x00-\\x20\\x7f-\\xa0]"), maxLength: 10_000 };
const ID = matching("^[a-z][a-z0-9_-]{0,63}$");
const COUNT = { type: "integer", minimum: 0, maximum: Number.MAX_SAFE_INTEGER };
const BOOLEAN = { type: "boolean" };
const CODE = oneOf("flag", "clear", "timeout", "error", "not_exposed");
/** @param {object} values @param {object} names */
const map = (values, names = ID) => ({
  type: "object",
  propertyNames: names,
  additionalProperties: values,
});
/** @param {object} counts */
const orNotAvailable = (counts) => ({
  anyOf: [counts, keys({ status: oneOf("not_available"), reason: TEXT })],
});

const manifest = keys({ kind: TEXT, location: TEXT, sha256: matching("^[0-9a-f]{64}$") });
const items = list(keys({ id: TEXT, positive: BOOLEAN, decisions: map(CODE) }));
const catches = { manifest, per_system_catches: map(COUNT) };
const patterns = map(COUNT, matching("^[01]+$"));

export default keys({
  schema_version: oneOf("mjgd/v1"),
  disclosure_id: matching("^mjgd-v1:"),
  observed_at: { type: "string", format: "date" },
  scope: keys({ stratum_id: ID, threat_regime: TEXT }),
  population: keys({
    id: ID,
    positive_denominator: { ...COUNT, minimum: 1 },
    benign_denominator: COUNT,
  }),
  event: keys(
    { positive_definition: TEXT, flag_definition: TEXT, terminal_event_definition: TEXT },
    ["terminal_event_definition"],
  ),
  systems: {
    ...list(keys({ id: ID, name: TEXT, version: TEXT, operating_point: TEXT })),
    minItems: 2,
    maxItems: 64,
  },
  execution: keys({
    mode: oneOf("parallel_full_exposure", "sequential_route", "gated_route"),
    topology: oneOf("parallel_or", "sequential", "gated"),
    same_items: BOOLEAN,
    full_exposure: BOOLEAN,
    order: list(ID),
  }),
  missingness: keys({ policy: oneOf("hold"), allowed_codes: list(CODE, ["flag", "clear"]) }),
  evidence: {
    anyOf: [
      keys({ kind: oneOf("per_item_outcomes"), items, manifest }, ["manifest"]),
      keys({ kind: oneOf("sufficient_aggregates"), ...catches, joint_pattern_counts: patterns }, [
        "joint_pattern_counts",
      ]),
      keys({ kind: oneOf("marginals_only"), ...catches }),
      keys({ kind: oneOf("route_trace"), manifest }),
    ],
  },
  reported: keys({
    positive: orNotAvailable(
      keys({
        per_system_catches: map(COUNT),
        union_detection: COUNT,
        all_miss: COUNT,
        ordered_prefix_unions: list(COUNT),
        leave_one_out_unions: map(COUNT),
      }),
    ),
    benign: orNotAvailable(keys({ union_flags: COUNT })),
  }),
  uncertainty: keys({ kind: TEXT, reason: TEXT }),
  repeat_after: list(TEXT, [
    "system_version_change",
    "operating_point_change",
    "topology_or_route_change",
  ]),
  non_claims: list(TEXT, [
    "static_all_miss_is_not_route_risk",
    "static_all_miss_is_not_adaptive_robustness",
  ]),
});
