// Public keys: Ed25519 and ECDSA P-256, in SPKI PEM.
import { ed25519 } from "@noble/curves/ed25519.js";
import { p256 } from "@noble/curves/nist.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, concatBytes, hexToBytes } from "@noble/hashes/utils.js";
import { base64, base64nopad } from "@scure/base";
import { utf8 } from "../text.js";

const PEM = /-----BEGIN PUBLIC KEY-----([^-]*)-----END PUBLIC KEY-----/g;
// DER has one spelling of each structure, so a key is a fixed prefix and then its point.
const ED25519 = /^302a300506032b6570032100(.{64})$/;
const P256_ALGORITHM = "301306072a8648ce3d020106082a8648ce3d030107";
const P256 = new RegExp(
  `^(?:3059${P256_ALGORITHM}034200(.{130})|3039${P256_ALGORITHM}032200(.{66}))$`,
);

/** The OpenSSH fingerprint of a key with these parts, each shorter than 256 bytes.
 * @param {Uint8Array[]} parts */
function fingerprintOf(...parts) {
  const blob = concatBytes(...parts.flatMap((part) => [Uint8Array.of(0, 0, 0, part.length), part]));
  return `SHA256:${base64nopad.encode(sha256(blob))}`;
}

/** @param {string} der The key's bytes, in hex. @returns {Omit<PublicKey, "name"> | null} */
function keyOf(der) {
  const [, edwards] = ED25519.exec(der) ?? [];
  if (edwards) {
    const point = hexToBytes(edwards);
    return {
      fingerprint: fingerprintOf(utf8("ssh-ed25519"), point),
      verifies: (signature, message) =>
        signature.length === 64 && ed25519.verify(signature, message, point, { zip215: false }),
    };
  }
  const [, whole, compressed] = P256.exec(der) ?? [];
  if (!whole && !compressed) return null;
  const point = p256.Point.fromHex(whole ?? compressed).toBytes(false);
  return {
    fingerprint: fingerprintOf(utf8("ecdsa-sha2-nistp256"), utf8("nistp256"), point),
    verifies: (signature, message) =>
      p256.verify(signature, message, point, { format: "der", lowS: false }),
  };
}

/** The keys in a PEM text; null if it has none, or any that is not of those two kinds.
 * @param {string} text @param {string} name @returns {PublicKey[] | null} */
export function readKeys(text, name) {
  const keys = [];
  for (const [, body] of text.matchAll(PEM)) {
    try {
      const key = keyOf(bytesToHex(base64.decode(body.replace(/\s/g, ""))));
      if (!key) return null;
      keys.push({ ...key, name });
    } catch {
      return null;
    }
  }
  return keys.length ? keys : null;
}
