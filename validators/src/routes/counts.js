// RTE-9, RTE-10 and RTE-12 to RTE-14: the reported routes and attacks, against the rows at hand.
import {
  cached,
  dayOf,
  describe,
  groupBy,
  groupKey,
  IMPOSSIBLE,
  MISMATCH,
  must,
  rowsOf,
  same,
  sameSet,
  sum,
  TERMINALS,
  UNKNOWN_ENDINGS,
} from "../common.js";
import { placeOf } from "../tensors/rows.js";
import { countsOf, STEP_MAPS } from "./recount.js";
import { isPossibleRun } from "./withheld.js";

const FROM_TERMINALS = /** @type {const} */ (["items", "blocked", "unsafe"]);
const COUNTS = /** @type {const} */ ([
  ...FROM_TERMINALS,
  "terminals",
  ...STEP_MAPS,
  "by_attempts",
  "stopped_short",
]);

/** RTE-9 to RTE-11.
 * @param {RunGroup} group @param {Packet} packet */
async function checkGroup(group, packet) {
  const { entry, route, recount, withheld } = group;
  const { findings } = packet;
  if (!withheld) {
    for (const key of COUNTS) {
      const message = `In ${describe(entry)}, ${key} is not what the rows give.`;
      findings.expect(!entry[key] || same(entry[key], recount[key]), MISMATCH, message);
    }
    return;
  }
  const counts = countsOf(entry.terminals);
  const wrong = FROM_TERMINALS.find((key) => !same(entry[key], counts[key]));
  if (wrong) {
    return findings.add(
      MISMATCH,
      `In ${describe(entry)}, ${wrong} is not what its terminals give.`,
    );
  }
  const isPossible =
    TERMINALS.every((name) => entry.terminals[name] >= recount.terminals[name]) &&
    !(route.topology === "none" && entry.terminals.blocked) &&
    (await isPossibleRun(group, packet));
  const message = `No set of rows gives all of the counts of ${describe(entry)}.`;
  findings.expect(isPossible, IMPOSSIBLE, message);
}

/** RTE-12.
 * @param {"route" | "adaptive"} estimand @param {Packet} packet */
function checkTotals(estimand, { disclosure, evidence, findings }) {
  const { groups, absent, withheld } = evidence[estimand];
  const listed = disclosure.missingness[estimand];
  const agrees = UNKNOWN_ENDINGS.every(
    (name) => (listed[name] ?? 0) === sum(groups.map(({ entry }) => entry.terminals[name])),
  );
  findings.expect(agrees, MISMATCH, `/missingness/${estimand} miscounts the unknown endings.`);
  const message = `The withheld ${estimand} rows are not those of the tensors that are not at hand.`;
  findings.expect(!absent.length || withheld === rowsOf(absent), MISMATCH, message);
}

/** RTE-13.
 * @param {"route" | "adaptive"} estimand @param {Packet} packet */
function checkPopulation(estimand, { disclosure, evidence, findings }) {
  /** @type {Map<string, Set<string>>} */
  const ids = new Map();
  for (const { cells } of evidence[estimand].tables) {
    const [labels, strata] = [must(cells.get("label")), must(cells.get("stratum"))];
    for (const [row, id] of must(cells.get("item_id")).entries()) {
      cached(ids, groupKey({ label: labels[row], stratum: strata[row] }), () => new Set()).add(id);
    }
  }
  const entries = groupBy(evidence[estimand].groups, ({ entry: { label, stratum } }) =>
    groupKey({ label, stratum }),
  );
  const sizes = disclosure.population[estimand]?.groups ?? [];
  const agrees =
    sameSet(sizes.map(groupKey), entries.keys()) &&
    sizes.every((size) => {
      const [groups, known] = [
        must(entries.get(groupKey(size))),
        ids.get(groupKey(size))?.size ?? 0,
      ];
      const most = known + sum(groups.map(({ withheld }) => withheld));
      const isEnough =
        size.items >= known && groups.every(({ entry }) => size.items >= entry.items);
      return isEnough && size.items <= most;
    });
  findings.expect(agrees, MISMATCH, `/population/${estimand} does not fit the reported groups.`);
}

/** RTE-14.
 * @param {Packet} packet */
function checkAttackers({ disclosure, evidence, findings }) {
  const attackers = new Map(disclosure.attackers.map((attacker) => [attacker.name, attacker]));
  for (const entry of disclosure.reported.adaptive) {
    const { budget, versions } = attackers.get(entry.attacker ?? "") ?? {};
    if (budget && entry.by_attempts?.some(({ attempts }) => attempts > budget)) {
      findings.add("attempts-over-budget", `Success in ${describe(entry)} is past the budget.`);
    }
    if (versions && entry.version !== null && !versions.includes(entry.version)) {
      findings.add(
        "episode-outside-attack",
        `The attacker of ${describe(entry)} lacks that version.`,
      );
    }
  }
  for (const table of evidence.adaptive.tables) {
    const [attempts, days] = [must(table.cells.get("attempts")), must(table.cells.get("time"))];
    const rows = must(table.cells.get("attacker")).map((name) => attackers.get(name));
    const over = rows.findIndex(
      (attacker, row) => attacker?.budget && attempts[row] > attacker.budget,
    );
    if (over >= 0) {
      findings.add("attempts-over-budget", `${placeOf(table, over)}: attempts is past the budget.`);
    }
    const outside = rows.findIndex((attacker, row) => {
      const { started_on: start, ended_on: end } = attacker ?? {};
      if (days[row] === null) return false;
      return (start && days[row] < dayOf(start)) || (end && days[row] > dayOf(end));
    });
    if (outside >= 0) {
      findings.add(
        "episode-outside-attack",
        `${placeOf(table, outside)}: time is outside the attack.`,
      );
    }
  }
}

/** @param {"route" | "adaptive"} estimand @param {Packet} packet */
export async function checkRuns(estimand, packet) {
  const { tallies, groups } = packet.evidence[estimand];
  checkTotals(estimand, packet);
  checkPopulation(estimand, packet);
  if (estimand === "adaptive") checkAttackers(packet);
  const isFaulty = [...tallies.values()].some(({ rows }) =>
    rows.some(({ trace }) => trace?.faults.length),
  );
  if (estimand === "route" && isFaulty) return;
  const reported = new Set(groups.map(({ entry }) => groupKey(entry)));
  for (const [key, group] of tallies) {
    const message = `No ${estimand} result has ${describe(group)}.`;
    packet.findings.expect(reported.has(key), MISMATCH, message);
  }
  for (const group of groups) await checkGroup(group, packet);
}
