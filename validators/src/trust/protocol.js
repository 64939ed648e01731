// PRO-1 to PRO-8 and PRO-11: the frozen protocol, and whether the packet keeps to it.
import { dayOf, distinct, ESTIMANDS, sha256, VERSIONS } from "../common.js";
import { fillAbsentKeys, schemaProblem } from "../packet/schema.js";
import { departuresOf } from "./departures.js";
import { attempt, need, openEnvelope, soundJson } from "./envelope.js";
import { readKeys } from "./keys.js";
import { unplannedRuns } from "./runs.js";

const PAYLOAD_TYPE = "application/vnd.mjgd.protocol+json";
const SCHEMA = "protocol.schema.json";

/** PRO-1.
 * @param {unknown} envelope @param {Packet} packet */
function readProtocol(envelope, { disclosure, budget }) {
  const { payload, signedBy } = openEnvelope(envelope, PAYLOAD_TYPE);
  /** @type {Format.FrozenProtocol} */
  const frozen = soundJson(payload, "The payload", budget);
  const allowed = VERSIONS.slice(0, VERSIONS.indexOf(disclosure.mjgd) + 1);
  need(
    allowed.includes(frozen?.mjgd_protocol),
    "Its version is unknown, or later than the packet's.",
  );
  const problem = schemaProblem(frozen, `schema/${frozen.mjgd_protocol}/${SCHEMA}`);
  need(!problem, `${problem}`);
  fillAbsentKeys(frozen, SCHEMA);
  const named = [frozen.routes, frozen.attackers, frozen.population.strata];
  const lists = [
    frozen.guards.map(({ id }) => id),
    ...named.map((list) => list.map((e) => e.name)),
  ];
  need(lists.every(distinct), "It lists a guard, route, attacker or stratum twice.");
  const keys = readKeys(frozen.public_key, "the protocol's key") ?? [];
  need(keys.length === 1 && signedBy(keys[0]), "Its own key did not sign it.");
  return { digest: sha256(payload), frozen, key: keys[0] };
}

/** PRO-3 and PRO-11.
 * @param {string} frozenOn @param {Packet} packet */
function checkInTime(frozenOn, { disclosure, tables, findings }) {
  const { identity, population, attackers } = disclosure;
  const dates = [
    identity.observed_on,
    ...ESTIMANDS.map((estimand) => population[estimand]?.first_on),
    ...attackers.flatMap((attacker) => [attacker.started_on, attacker.ended_on]),
  ];
  const frozenDay = dayOf(frozenOn);
  const isLate =
    dates.some((date) => date && date < frozenOn) ||
    tables.some(({ cells }) => cells.get("time")?.some((day) => day !== null && day < frozenDay));
  const message = `The protocol was frozen on ${frozenOn}, after an outcome was recorded.`;
  findings.expect(!isLate, "protocol-late", message);
}

/** PRO-4 to PRO-6.
 * @param {Format.FrozenProtocol} frozen @param {Packet} packet */
function checkDepartures(frozen, { disclosure, findings }) {
  const revised = new Set(disclosure.identity.revisions.map(({ pointer }) => pointer));
  for (const { pointer, tightens } of departuresOf(frozen, disclosure)) {
    if (!tightens) {
      findings.add("protocol-departure", `${pointer} is not as it was frozen.`);
    } else if (revised.has(pointer)) {
      findings.add("protocol-revised", `${pointer} was tightened or added, in a dated revision.`);
    } else {
      findings.add(
        "protocol-revision-missing",
        `${pointer} was tightened or added, with no revision.`,
      );
    }
  }
}

/** Fills `packet.protocol`.
 * @param {Packet} packet */
export function checkProtocol(packet) {
  const { disclosure, findings } = packet;
  const { value, problem } = attempt(() => readProtocol(disclosure.protocol?.frozen, packet));
  if (!value) return findings.add("protocol-malformed", `/protocol/frozen: ${problem}`);
  packet.protocol = value;
  const { frozen, key } = value;
  const given = [...packet.keys, ...packet.reviewerKeys].map(({ fingerprint }) => fingerprint);
  if (given.length && !given.includes(key.fingerprint)) {
    findings.add(
      "protocol-unverified",
      `The protocol was signed by another key, ${key.fingerprint}.`,
    );
  }
  checkInTime(frozen.frozen_on, packet);
  checkDepartures(frozen, packet);
  for (const message of unplannedRuns(frozen, disclosure)) {
    findings.add("protocol-items-differ", message);
  }
  if (frozen.population.ids_are_positions || disclosure.population.item_ids === "positions") {
    findings.add("protocol-ids-positions", "The frozen ids are only row positions.");
  }
}
