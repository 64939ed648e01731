// CNT-9 to CNT-13, RTE-17 and VER-3: whether a sound packet is enough.
import {
  describe,
  EARLY_ENDINGS,
  ESTIMANDS,
  groupKey,
  isCounted,
  isExact,
  isTraced,
  itemsOf,
  KINDS,
  mayShip,
  must,
  rowsOf,
  sum,
} from "./common.js";
import { MANIFEST } from "./packet/paths.js";
import { countIn, quantitiesOf } from "./static/recount.js";
import { hasStaticCount } from "./static/stacks.js";

/** CNT-9 and CNT-11.
 * @param {Packet} packet */
function checkStaticGroups({ evidence, results, findings }) {
  const byGroup = new Map(results.static.map((result) => [groupKey(result), result]));
  for (const { entry, withheld } of evidence.static.groups) {
    for (const [id, { low, high }] of Object.entries(entry.flagged)) {
      const message = `Guard ${id} has no known decision on ${describe(entry)}.`;
      findings.expect(high - low < entry.items, "guard-unobserved", message);
    }
    if (!withheld) continue;
    const result = must(byGroup.get(groupKey(entry)));
    const isKnown = {
      union: entry.union || entry.all_miss || entry.prefix_union || isExact(result.union),
      leave_one_out: entry.leave_one_out || Object.values(result.leave_one_out).every(isExact),
      prefix_union: entry.prefix_union || Object.values(result.prefix_union).every(isExact),
    };
    for (const [name, known] of Object.entries(isKnown)) {
      const message = `For ${describe(entry)}, ${name} is not reported, and does not follow.`;
      findings.expect(known, "joint-counts-missing", message);
    }
  }
}

/** CNT-10.
 * @param {Packet} packet */
function checkLabels({ disclosure: { reported }, evidence, findings }) {
  const finished = evidence.route.groups.filter(
    ({ entry }) => sum(EARLY_ENDINGS.map((name) => entry.terminals[name])) < entry.items,
  );
  const shipping = finished.filter(({ route }) => mayShip(route));
  /** @type {(label: string, entries: Names[]) => boolean} */
  const has = (label, entries) => entries.some((entry) => entry.label === label);
  const measured = has("harmful", [...reported.static, ...reported.route, ...reported.adaptive]);
  findings.expect(measured, "label-missing", "There are no results on harmful items.");
  const burdened = has("benign", [...reported.static, ...shipping.map(({ entry }) => entry)]);
  findings.expect(burdened, "label-missing", "There is no benign burden.");
}

/** CNT-12.
 * @param {Packet} packet */
function checkCommitted({ disclosure: { tensors }, evidence, files, findings }) {
  for (const estimand of ESTIMANDS.filter((name) => evidence[name].withheld)) {
    const isListed = tensors.some((tensor) =>
      estimand === "static" ? isCounted(tensor) : tensor.kind === KINDS[estimand],
    );
    const message = `No signed manifest commits to the rows of the attested ${estimand} counts.`;
    findings.expect(isListed && files.has(MANIFEST), "attested-uncommitted", message);
  }
}

/** CNT-13 and RTE-17.
 * @param {Packet} packet */
function checkUnknowns({ disclosure: { missingness }, evidence, findings }) {
  const lists = [...Object.values(missingness.static), missingness.route, missingness.adaptive];
  const unknown = sum(lists.flatMap((codes) => Object.values(codes)));
  const message = `Unknown decisions or outcomes: ${unknown}. The counts that they touch are ranges.`;
  findings.expect(!unknown, "unknown-cells", message);
  for (const { entry, route, recount, withheld } of evidence.route.groups) {
    if (!isTraced(route) || (withheld ? entry : recount).exposure) continue;
    findings.add("members-unrecorded", `Not every step is recorded for ${describe(entry)}.`);
  }
}

/** VER-3.
 * @param {Packet} packet */
export function checkRequired(packet) {
  const { disclosure, evidence, results, tables, required, findings } = packet;
  // Patterns have no clusters, so a clustered result needs the rows that they summarise.
  const lacksClusters =
    disclosure.uncertainty.clustered.includes("static") &&
    rowsOf(tables.filter(({ kind }) => kind === "decisions")) < itemsOf(disclosure.reported.static);
  const counts = [
    ...results.static.flatMap((r) =>
      quantitiesOf(evidence.static.ids).map((q) => must(countIn(r, q))),
    ),
    ...[...results.route, ...results.adaptive].map(({ unsafe }) => unsafe),
  ];
  /** @type {Record<string, boolean>} */
  const met = {
    signed: packet.signature === "verified",
    recomputed: !lacksClusters && ESTIMANDS.every((name) => !evidence[name].withheld),
    exact: counts.every(isExact),
  };
  for (const name of required) {
    findings.expect(
      met[name],
      "requirement-unmet",
      `The packet is required to be ${name}, and is not.`,
    );
  }
  for (const key of packet.reviewerKeys) {
    const signed =
      packet.statements.some(({ signedBy }) => signedBy(key)) ||
      packet.protocol?.key.fingerprint === key.fingerprint;
    findings.expect(
      signed,
      "requirement-unmet",
      `The key ${key.name} signed nothing in the packet.`,
    );
  }
}

/** The part of VER-3 that 1.2 adds.
 * @param {Packet} packet @param {import("./statistics/rates.js").Rates} rates */
export async function checkExactStacks({ disclosure, required, findings }, rates) {
  if (!required.includes("exact")) return;
  for (const route of disclosure.routes.filter(hasStaticCount)) {
    const results = await rates.ofStack(route);
    if (results.every((result) => isExact(must(result.rates.get("blocked")).count))) continue;
    const message = `The packet is required to be exact, and what route ${route.name} blocks is a range.`;
    findings.add("requirement-unmet", message, "1.2");
  }
}

/** @param {Packet} packet */
export function checkSufficiency(packet) {
  checkStaticGroups(packet);
  checkLabels(packet);
  checkCommitted(packet);
  checkUnknowns(packet);
  checkRequired(packet);
}
