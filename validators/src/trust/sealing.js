// SIG-10: tensors that are encrypted in the age format.
import { Decrypter } from "age-encryption";
import { Fault } from "../findings.js";

/** @param {string[]} identities */
function decrypterOf(identities) {
  const decrypter = new Decrypter();
  for (const identity of identities) decrypter.addIdentity(identity);
  return decrypter;
}

/** The identities in an age identity file; null if it has none, or a line that is not one.
 * @param {string} text */
export function readIdentities(text) {
  const lines = text.split("\n").map((line) => line.trim());
  const identities = lines.filter((line) => line && !line.startsWith("#"));
  try {
    decrypterOf(identities);
  } catch {
    return null;
  }
  return identities.length ? identities : null;
}

/** @param {Uint8Array} bytes @param {string} path @param {string[]} identities */
export async function unseal(bytes, path, identities) {
  try {
    return await decrypterOf(identities).decrypt(new Uint8Array(bytes));
  } catch (error) {
    if (/** @type {Error} */ (error).message.startsWith("no identity matched")) {
      throw new Fault("seal-unopened", `${path} is not sealed to any given identity.`);
    }
    throw new Fault("tensor-unreadable", `${path} cannot be decrypted.`);
  }
}
