// DSSE envelopes (spec/signing.md). Each fault is thrown as `manifest-malformed`, or as
// `manifest-unsigned`; a reader of another kind of envelope gives it its own code.
import { concatBytes } from "@noble/hashes/utils.js";
import { cached } from "../common.js";
import { Fault } from "../findings.js";
import { readJson } from "../packet/json.js";
import { fromBase64, utf8 } from "../text.js";

const MOST_SIGNATURES = 16;

/** @param {unknown} holds @param {string} problem */
export function need(holds, problem, code = "manifest-malformed") {
  if (!holds) throw new Fault(code, problem);
}

/** @param {Uint8Array} bytes @param {string} name @param {Limits} budget */
export function soundJson(bytes, name, budget) {
  const { value, faults } = readJson(bytes, name, budget);
  need(!faults.length, faults[0]?.message);
  return value;
}

/** @param {unknown} text */
function base64(text) {
  // atob passes over white space, and lacks the URL-safe alphabet.
  const digits = (typeof text === "string" && /^([\w+/-]+)=*$/.exec(text)?.[1]) || "";
  need(digits && digits.length % 4 !== 1, "The payload or a signature is not base64.");
  return fromBase64(digits.replaceAll("-", "+").replaceAll("_", "/"));
}

/** @param {any} envelope @param {string} type */
export function openEnvelope(envelope, type) {
  need(envelope?.payloadType === type, `The payload type is not ${type}.`);
  const listed = envelope.signatures ?? [];
  const isList = Array.isArray(listed) && listed.length <= MOST_SIGNATURES;
  need(isList, `The signatures are no list of up to ${MOST_SIGNATURES}.`);
  need(listed.length, "The envelope has no signature.", "manifest-unsigned");
  /** @type {Uint8Array[]} */
  const signatures = listed.map((/** @type {any} */ signature) => base64(signature?.sig));
  const payload = base64(envelope.payload);
  const message = concatBytes(utf8(`DSSEv1 ${type.length} ${type} ${payload.length} `), payload);
  /** @type {Map<PublicKey, boolean>} */
  const verified = new Map();
  /** @param {PublicKey} key */
  const signedBy = (key) =>
    cached(verified, key, () => signatures.some((signature) => key.verifies(signature, message)));
  return { payload, signedBy };
}

/** Runs a reader of an envelope, and gives its value or the problem that it met.
 * @template T @param {() => T} read @returns {{value?: T, problem?: string}} */
export function attempt(read) {
  try {
    return { value: read() };
  } catch (fault) {
    if (!(fault instanceof Fault) || fault.code === "limit-exceeded") throw fault;
    return { problem: fault.message };
  }
}
