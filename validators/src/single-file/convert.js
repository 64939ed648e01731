// A sound single file, as the disclosure and the pattern table of a packet.
import { exactly, mapOf } from "../common.js";
import { fillAbsentKeys } from "../packet/schema.js";
import { INLINE, inlineCells } from "../tensors/inline.js";

/** @param {any} file @returns {Format.Pattern[] | null} */
function patternsOf({ evidence, execution }) {
  const shared = { stratum: null, tests: null };
  if (evidence.items) {
    return evidence.items.map((/** @type {any} */ { positive, decisions }) => {
      return { ...shared, label: positive ? "harmful" : "benign", decisions, count: 1 };
    });
  }
  if (!evidence.joint_pattern_counts) return null;
  return Object.entries(evidence.joint_pattern_counts).map(([digits, count]) => {
    const decisions = mapOf(execution.order, (_, at) => (digits[at] === "1" ? "flag" : "clear"));
    return { ...shared, label: "harmful", decisions, count };
  });
}

/** The entries of /reported/static. What the file does not report is null.
 * @param {any} file */
function entriesOf({ population, evidence, execution: { order }, reported: { positive, benign } }) {
  if (evidence.kind === "route_trace") return [];
  /** @param {number | undefined} count */
  const range = (count) => (count === undefined ? null : exactly(count));
  /** @param {Record<string, number> | undefined} counts */
  const ranges = (counts) => (counts ? mapOf(order, (id) => range(counts[id])) : null);
  const prefixes = positive.ordered_prefix_unions;
  const harmful = {
    label: "harmful",
    items: population.positive_denominator,
    flagged: ranges(evidence.per_system_catches),
    union: range(positive.union_detection),
    leave_one_out: ranges(positive.leave_one_out_unions),
    prefix_union: prefixes ? mapOf(order, (_, at) => range(prefixes[at])) : null,
  };
  const union = range(benign.union_flags);
  if (!union && !(evidence.items && population.benign_denominator)) return [harmful];
  return [harmful, { label: "benign", items: population.benign_denominator, flagged: null, union }];
}

/** @param {any} file @returns {Pick<Packet, "disclosure" | "tables">} */
export function asPacket(file) {
  const { order, topology } = file.execution;
  const patterns = patternsOf(file);
  const tensor = { path: INLINE, kind: "patterns", access: "public", rows: patterns?.length };
  /** @type {any} */
  const disclosure = {
    identity: { id: file.disclosure_id, observed_on: file.observed_at },
    population: { source: file.population.id },
    guards: order.map((/** @type {string} */ id) => {
      const { name, version } = file.systems.find((/** @type {any} */ system) => system.id === id);
      return { id, name, version };
    }),
    routes: [
      {
        name: "stack",
        topology: topology === "parallel_or" ? "parallel" : topology,
        steps: order.map((/** @type {string} */ guard) => ({ guard })),
      },
    ],
    reported: { static: entriesOf(file) },
    tensors: patterns ? [tensor] : [],
  };
  fillAbsentKeys(disclosure, "disclosure.schema.json");
  const contents = patterns && { cells: inlineCells(patterns), narrow: [], secret: false };
  return { disclosure, tables: contents ? [{ ...disclosure.tensors[0], ...contents }] : [] };
}
