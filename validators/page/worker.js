// Checks one packet for the page, off its main thread.
import { CODES } from "../src/catalogue.js";
import { mapOf, must } from "../src/common.js";
import { examine } from "../src/examine.js";
import { readKeys } from "../src/trust/keys.js";
import { readIdentities } from "../src/trust/sealing.js";

/** @typedef {import("./picking.js").Given & {asOf: string, required: string[]}} Job */
/** @typedef {Record<string, {meaning: string, fix: string}>} Catalogue */
/** @typedef {{entry: import("../src/examine.js").Entry, catalogue: Catalogue}} Outcome */
/** @typedef {{step: string} | {problem: string} | Outcome} Reply */

const STEP_MS = 100;

/** What the reader gave cannot be used, which is no failure of the page. */
class Unusable extends Error {}

/** @param {Reply} reply */
const send = (reply) => postMessage(reply);

/** @param {import("./picking.js").Picked} picked @returns {Unread} */
const unread = ({ path, file }) => ({
  path,
  size: file.size,
  async read() {
    const buffer = await file.arrayBuffer().catch(() => {
      throw new Unusable(`${path} cannot be read. If it has moved or changed, choose it again.`);
    });
    return new Uint8Array(buffer);
  },
});

/** @param {import("./picking.js").Key} key */
function keysIn({ name, text }) {
  const keys = readKeys(text, name);
  if (keys) return keys;
  throw new Unusable(`${name} is not an Ed25519 or P-256 public key in PEM form. Remove it.`);
}

/** @param {import("./picking.js").Key} key */
function identitiesIn({ name, text }) {
  const identities = readIdentities(text);
  if (identities) return identities;
  throw new Unusable(`${name} is not an age identity file. Remove it.`);
}

/** @param {Job} job @returns {Promise<Outcome>} */
async function check({ packet, keys, controlled, asOf, required }) {
  const { files, isFolder } = must(packet);
  const source = isFolder ? { folder: files.map(unread), unsafe: [] } : { file: unread(files[0]) };
  const withRole = (/** @type {string} */ role) => keys.filter((key) => key.role === role);
  let lastStep = 0;
  const entry = await examine(source, {
    asOf,
    required,
    keys: withRole("publisher").flatMap(keysIn),
    reviewerKeys: withRole("reviewer").flatMap(keysIn),
    identities: withRole("identity").flatMap(identitiesIn),
    controlled: controlled?.map(unread) ?? null,
    onProgress(step) {
      if (Date.now() - lastStep < STEP_MS) return;
      lastStep = Date.now();
      send({ step });
    },
  });
  const codes = entry.findings.map(({ code }) => code);
  return { entry, catalogue: mapOf(codes, (code) => must(CODES.get(code))) };
}

addEventListener("message", async ({ data: job }) => {
  try {
    send(await check(job));
  } catch (error) {
    const isUnusable = error instanceof Unusable;
    send({
      problem: isUnusable ? error.message : `This page failed, through its own fault: ${error}`,
    });
  }
});
