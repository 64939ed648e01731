// STA-15 to STA-17: the benign items that set the cut of a route's rule.
import { bytesToHex } from "@noble/hashes/utils.js";
import { describe, groupBy, itemsOf, must, sha256, sum } from "../common.js";
import { operands, termsOf } from "../declarations/terms.js";
import { blockedAtHand } from "../static/stacks.js";
import { utf8 } from "../text.js";
import { upperBound } from "./intervals.js";

export const UNSOUND = "calibration-unsound";
const RESERVED_LABELS = ["harmful", "benign", "unlabelled"];

/** A big-endian double in hex. Adding 0 turns −0 into 0.
 * @param {number} value */
function doubleText(value) {
  const bytes = new Uint8Array(8);
  new DataView(bytes.buffer).setFloat64(0, value + 0);
  return bytesToHex(bytes);
}

/** @param {Format.Term} rule */
function ruleDigest(rule) {
  const lines = termsOf(rule).map((term) => {
    const { op, strata, guard, count, value } = term;
    const details = strata ?? [guard ?? count ?? (value === null ? "" : doubleText(value))];
    return `${[op, operands(term).length, ...details].join("\0")}\0\n`;
  });
  return sha256(utf8(lines.join("")));
}

/** The calibration items' groups, and the route that they cut.
 * @param {Format.Calibration} calibration @param {Packet} packet */
export const partsOf = ({ label, route }, { disclosure, evidence }) => ({
  groups: evidence.static.groups.filter(({ entry }) => entry.label === label),
  route: disclosure.routes.find(({ name }) => name === route),
});

/** The ways in which STA-15 is broken.
 * @param {Format.Calibration} calibration @param {Packet} packet */
function* misdeclarations(calibration, packet) {
  const { label, items } = calibration;
  const { groups, route } = partsOf(calibration, packet);
  const found = itemsOf(groups.map(({ entry }) => entry));
  if (RESERVED_LABELS.includes(label)) yield `Calibration items may not have the label ${label}.`;
  if (found !== items) yield `${items} items are said to set the cut, and the packet has ${found}.`;
  if (!route?.block_if) yield `No route with a rule is named ${calibration.route}.`;
  else if (ruleDigest(route.block_if) !== calibration.rule_sha256) {
    yield `The rule of route ${route.name} is not the one that was cut.`;
  }
}

/** STA-16.
 * @param {Format.Calibration} calibration @param {Packet} packet */
function* poolsOverLimit(calibration, packet) {
  const { label, items, max_benign: each, max_benign_overall: overall } = calibration;
  const { groups, route } = partsOf(calibration, packet);
  if (groups.some(({ withheld }) => withheld)) return;
  const strata = groups.map((group) => ({
    ...group.entry,
    blocked: blockedAtHand(must(route), group, packet).high,
    limit: each,
  }));
  const blocked = sum(strata.map((pool) => pool.blocked));
  for (const pool of [...strata, { label, stratum: null, items, blocked, limit: overall }]) {
    if (pool.limit === null || upperBound(0.95, pool.blocked, pool.items) <= pool.limit) continue;
    const share = `${pool.blocked} of ${pool.items}`;
    yield `Of ${describe(pool)}, the rule may block ${share}, which does not show a rate of at most ${pool.limit}.`;
  }
}

/** STA-17.
 * @param {Format.Calibration} calibration @param {Packet} packet */
function* sharedClusters({ label, max_benign: each, max_benign_overall: overall }, { tables }) {
  if (each === null && overall === null) return;
  const rows = tables
    .filter(({ kind, cells }) => kind === "decisions" && cells.has("cluster"))
    .flatMap(({ cells }) => {
      const [clusters, labels, strata] = ["cluster", "label", "stratum"].map((name) =>
        must(cells.get(name)),
      );
      return clusters.map((cluster, at) => ({
        cluster,
        isCalibration: labels[at] === label,
        pool: overall === null ? strata[at] : null,
      }));
    });
  const clusters = [...groupBy(rows, ({ cluster }) => cluster).values()];
  const pools = clusters.map((all) => all.filter((r) => r.isCalibration).map(({ pool }) => pool));
  if (pools.some((own) => new Set(own).size < own.length)) {
    yield "Calibration items that are judged together share a cluster, so they are not independent.";
  }
  if (pools.some((own, at) => own.length && own.length < clusters[at].length)) {
    yield "A calibration item shares its cluster with an item of another label.";
  }
}

/** @param {Packet} packet */
export function checkCalibration(packet) {
  const { calibration } = packet.disclosure;
  if (!calibration) return;
  const problems = [...misdeclarations(calibration, packet)];
  if (!problems.length) {
    problems.push(...poolsOverLimit(calibration, packet), ...sharedClusters(calibration, packet));
  }
  for (const problem of problems) packet.findings.add(UNSOUND, problem);
}
