// SIG-2 to SIG-9 and SIG-11: the manifest and other parties' statements.
import { distinct, must, sha256 } from "../common.js";
import { checkPresent, isEvidence, isStatement } from "../packet/container.js";
import { DISCLOSURE, MANIFEST } from "../packet/paths.js";
import { wordsOf } from "../text.js";
import { attempt, need, openEnvelope, soundJson } from "./envelope.js";

const PAYLOAD_TYPE = "application/vnd.in-toto+json";

/** @param {string} path @param {Packet} packet */
const envelopeAt = (path, { files, budget }) =>
  openEnvelope(soundJson(must(files.get(path)), path, budget), PAYLOAD_TYPE);

/** @param {Uint8Array} payload @param {string} predicateType @param {string[]} roles
 * @param {Limits} budget */
function readPayload(payload, predicateType, roles, budget) {
  const statement = soundJson(payload, "The payload", budget);
  need(statement?._type === "https://in-toto.io/Statement/v1", "It is no in-toto Statement.");
  need(statement.predicateType === predicateType, `The predicate type is not ${predicateType}.`);
  const { subject, predicate } = statement;
  need(roles.includes(predicate?.role), `The role is not ${roles.join(" or ")}.`);
  need(Array.isArray(subject) && subject.length, "The statement has no subject.");
  /** @type {[string, string][]} */
  const pairs = subject.map((/** @type {any} */ entry) => [entry?.name, entry?.digest?.sha256]);
  for (const [name, digest] of pairs) {
    need(
      typeof name === "string" && typeof digest === "string",
      "A subject lacks a name or digest.",
    );
    need(/^[0-9a-f]{64}$/.test(digest), "A digest is no SHA-256.");
  }
  need(distinct(pairs.map(([name]) => name)), "Two subjects have one name.");
  return { subjects: new Map(pairs), predicate };
}

/** SIG-8: each statement, or its problem.
 * @param {Packet} packet */
function readStatements(packet) {
  const { files, budget } = packet;
  const paths = [...files.keys()].filter(isStatement);
  const disclosure = files.get(DISCLOSURE);
  const digest = paths.length && disclosure && sha256(disclosure);
  /** @param {string} path @returns {Statement} */
  const read = (path) => {
    const { payload, signedBy } = envelopeAt(path, packet);
    const roles = ["reviewer", "reproducer"];
    const { subjects, predicate } = readPayload(payload, "urn:mjgd:review:1", roles, budget);
    const { role, outcome, reason } = predicate;
    const isOurs = digest && subjects.size === 1 && subjects.get(DISCLOSURE) === digest;
    need(isOurs, "It is not about this disclosure.");
    need(["confirmed", "disputed", "inconclusive"].includes(outcome), "The outcome is unknown.");
    need(typeof reason === "string" && wordsOf(reason).length, "The reason is blank.");
    return { path, role, outcome, reason, signedBy };
  };
  return paths.map((path) => ({ path, ...attempt(() => read(path)) }));
}

/** Fills `packet.statements`.
 * @param {Packet} packet */
export function checkStatements(packet) {
  const { keys, reviewerKeys, findings } = packet;
  for (const { path, value: statement, problem } of readStatements(packet)) {
    findings.expect(statement, "statement-invalid", `${path}: ${problem}`);
    if (statement) packet.statements.push(statement);
    if (statement?.outcome !== "disputed") continue;
    findings.add("statement-disputes", `${path} disputes the packet.`);
    if (statement.role === "reproducer" && [...keys, ...reviewerKeys].some(statement.signedBy)) {
      findings.add("replay-disputed", `${path}: a trusted reproducer could not reproduce it.`);
    }
  }
}

/** SIG-2 to SIG-7. Says whether the manifest is sound and lists this disclosure.json.
 * @param {Packet} packet */
export function checkManifest(packet) {
  const { files, keys, findings, budget } = packet;
  if (!files.has(MANIFEST)) {
    need(!keys.length, "A key was given, and the packet is not signed.", "manifest-absent");
    return false;
  }
  const { payload, signedBy } = envelopeAt(MANIFEST, packet);
  const statements = keys.length ? readStatements(packet) : [];
  const signer = keys.find(
    (key) => signedBy(key) && !statements.some((s) => s.value?.signedBy(key)),
  );
  need(signer || !keys.length, "No given key signed as the publisher.", "signature-invalid");
  const { subjects } = readPayload(payload, "urn:mjgd:manifest:1", ["publisher"], budget);
  if (signer) checkPresent(packet);
  const present = [...files].filter(([path]) => path === DISCLOSURE || isEvidence(path));
  const digests = new Map(present.map(([path, bytes]) => [path, sha256(bytes)]));
  const altered = [...new Set([DISCLOSURE, ...digests.keys(), ...subjects.keys()])].filter(
    (path) => !digests.has(path) || digests.get(path) !== subjects.get(path),
  );
  for (const path of altered) {
    const change = subjects.has(path) ? "has changed" : "was added";
    findings.add(
      "manifest-mismatch",
      `${path} ${digests.has(path) ? change : "is gone"} since signing.`,
    );
  }
  if (signer && !altered.length) Object.assign(packet, { signature: "verified", signedBy: signer });
  return !altered.includes(DISCLOSURE);
}
