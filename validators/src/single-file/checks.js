// OLD-1 to OLD-4: the single file, `mjgd/v1`. It has no types of its own here, so `file` is `any`.
import { distinct, MISMATCH, mapOf, same, sum } from "../common.js";
import { Fault } from "../findings.js";
import { checkListed, checkZipSizes } from "../packet/container.js";
import { schemaProblem } from "../packet/schema.js";
import { resultsOf } from "../results.js";
import { weighRuns } from "../routes/evidence.js";
import { checkGroup, weighStatic } from "../static/counts.js";
import { checkRequired } from "../sufficiency.js";
import { asPacket } from "./convert.js";

/** @type {Record<string, string>} */
const TOPOLOGIES = {
  parallel_full_exposure: "parallel_or",
  sequential_route: "sequential",
  gated_route: "gated",
};

/** OLD-2 and OLD-4: whether the positive and the benign counts are reported, and any hold.
 * Null stands for either.
 * @param {any} evidence @returns {{positive: boolean, benign: boolean | null, hold?: string[]}} */
function stateOf({ kind, items, joint_pattern_counts: patterns }) {
  /** @type {(code: string, message: string) => ReturnType<typeof stateOf>} */
  const held = (code, message) => ({ positive: false, benign: false, hold: [code, message] });
  if (kind === "route_trace") return held("single-file-route-trace", "It describes a route.");
  if (kind === "marginals_only")
    return held("single-file-marginals-only", "It has no joint count.");
  if (kind === "sufficient_aggregates") return { positive: true, benign: patterns ? false : null };
  const isKnown = codesIn(items).every((code) => code === "flag" || code === "clear");
  return isKnown
    ? { positive: true, benign: true }
    : held("single-file-missing-data", "A decision is neither flag nor clear.");
}

/** @param {any[]} items @returns {string[]} */
const codesIn = (items) => items.flatMap(({ decisions }) => Object.values(decisions));

/** OLD-1, beyond the schema.
 * @param {any} file @param {Findings} findings */
function checkNames({ systems, execution, event, evidence, missingness, reported }, findings) {
  const ids = systems.map((/** @type {any} */ system) => system.id);
  const { order, mode } = execution;
  /** @type {any[]} */
  const items = evidence.items ?? [];
  findings.expect(distinct(ids) && distinct(order), "name-repeated", "A system repeats.");
  findings.expect(distinct(items.map(({ id }) => id)), "item-repeated", "An item repeats.");
  const { per_system_catches: catches, leave_one_out_unions: others } = reported.positive;
  const maps = [evidence.per_system_catches, catches, others, ...items.map((i) => i.decisions)];
  for (const named of [order, ...maps.filter(Boolean).map(Object.keys)]) {
    const stranger = named.find((/** @type {string} */ id) => !ids.includes(id));
    findings.expect(!stranger, "name-undeclared", `The system ${stranger} is not declared.`);
    const lacking = ids.find((/** @type {string} */ id) => !named.includes(id));
    findings.expect(!lacking, "schema-violation", `The system ${lacking} is left out.`);
  }
  const prefixes = reported.positive.ordered_prefix_unions ?? ids;
  const patterns = evidence.joint_pattern_counts && Object.keys(evidence.joint_pattern_counts);
  const isParallel = mode === "parallel_full_exposure";
  /** @type {[unknown, string][]} */
  const shapes = [
    [prefixes.length === ids.length, "ordered_prefix_unions does not have each system."],
    [
      !patterns ||
        (patterns.length === 2 ** ids.length &&
          patterns.every((/** @type {string} */ digits) => digits.length === ids.length)),
      "joint_pattern_counts does not have every pattern.",
    ],
    [
      codesIn(items).every((code) => missingness.allowed_codes.includes(code)),
      "A code is not allowed.",
    ],
    [isParallel || event.terminal_event_definition, "A route has no terminal_event_definition."],
  ];
  for (const [holds, message] of shapes) findings.expect(holds, "schema-violation", message);
  const agrees =
    TOPOLOGIES[mode] === execution.topology &&
    (!isParallel || (execution.same_items && execution.full_exposure));
  findings.expect(agrees, "declarations-contradict", "The execution contradicts its mode.");
}

/** OLD-2.
 * @param {any} file @param {Findings} findings */
function checkEvidence({ execution, evidence, reported }, findings) {
  const state = stateOf(evidence);
  /** @type {(holds: boolean, message: string) => void} */
  const expect = (holds, message) =>
    findings.expect(holds, "single-file-evidence-mismatch", message);
  const isRoute = execution.mode !== "parallel_full_exposure";
  expect(isRoute === (evidence.kind === "route_trace"), "The evidence is not that of the mode.");
  for (const part of /** @type {const} */ (["positive", "benign"])) {
    const isReported = !reported[part].status;
    const problem = isReported ? "are reported without evidence" : "are not reported";
    expect(isReported === (state[part] ?? isReported), `The ${part} counts ${problem}.`);
  }
}

/** OLD-3, for the denominators.
 * @param {any} file @param {Findings} findings */
function checkDenominators(
  { population, evidence: { items, joint_pattern_counts: patterns } },
  findings,
) {
  if (!items && !patterns) return;
  const positive = items?.filter((/** @type {any} */ item) => item.positive).length;
  const agrees =
    population.positive_denominator === (positive ?? sum(Object.values(patterns))) &&
    (!items || population.benign_denominator === items.length - positive);
  findings.expect(agrees, MISMATCH, "The denominators are not those of the evidence.");
}

/** OLD-3, by the rules for a packet's static counts. Fills in `packet.results`.
 * @param {any} file @param {Packet} packet */
async function checkCounts({ reported: { positive } }, packet) {
  const { findings } = packet;
  packet.evidence = {
    static: weighStatic(packet),
    route: weighRuns("route", packet),
    adaptive: weighRuns("adaptive", packet),
  };
  const before = findings.stops;
  for (const group of packet.evidence.static.groups) await checkGroup(group, packet);
  if (findings.stops > before) return;
  packet.results = await resultsOf(packet);
  if (positive.status) return;
  const [{ flagged, all_miss: allMiss }] = packet.results.static;
  const catches = mapOf(Object.keys(flagged), (id) => flagged[id].low);
  const agrees = same(catches, positive.per_system_catches) && allMiss.low === positive.all_miss;
  findings.expect(
    agrees,
    MISMATCH,
    "The reported catches or all_miss are not those of the evidence.",
  );
}

/** Checks the file. If it is sound, fills in `packet` as for one of the packet format.
 * @param {any} file @param {Packet} packet */
export async function checkSingleFile(file, packet) {
  const { findings } = packet;
  const problem = schemaProblem(file, "single-file");
  if (problem) throw new Fault("schema-violation", problem);
  checkListed([], packet);
  checkZipSizes(packet);
  if (!(await findings.passes(() => checkNames(file, findings)))) return;
  const fits = await findings.passes(() => {
    checkEvidence(file, findings);
    checkDenominators(file, findings);
  });
  if (!fits) return;
  Object.assign(packet, asPacket(file));
  if (!(await findings.passes(() => checkCounts(file, packet)))) return;
  const { hold } = stateOf(file.evidence);
  if (hold) findings.add(hold[0], hold[1]);
  checkRequired(packet);
}
