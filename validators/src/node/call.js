// The command line's arguments become packets and options. A wrong call throws.
import { existsSync, readFileSync, statSync } from "node:fs";
import { parseArgs } from "node:util";
import { SPEC_LIMITS } from "../catalogue.js";
import { today } from "../common.js";
import { readKeys } from "../trust/keys.js";
import { filesIn, sourceAt } from "./files.js";

export const USAGE = `Usage: node validate.js PACKET... [--as-of DATE] [--key PUB]... [--reviewer-key PUB]...
  [--identity FILE]... [--controlled DIR] [--require signed,recomputed,exact]
  [--read-limit NAME=VALUE]...`;
const REPEATED = /** @type {const} */ ({ type: "string", multiple: true });

/** @type {(holds: unknown, problem: string) => asserts holds} */
const need = (holds, problem) => {
  if (!holds) throw new Error(problem);
};

/** @param {string} path */
function keysAt(path) {
  const keys = readKeys(readFileSync(path, "utf8"), path);
  need(keys, `${path} is not an Ed25519 or P-256 public key in SPKI PEM.`);
  return keys;
}

/** @param {string} path */
async function identitiesAt(path) {
  const { readIdentities } = await import("../trust/sealing.js");
  const identities = readIdentities(readFileSync(path, "utf8"));
  need(identities, `${path} is not an age identity file.`);
  return identities;
}

/** @param {string} setting */
function limitOf(setting) {
  const [, name, value] = /^(\w+)=([1-9]\d*)$/.exec(setting) ?? [];
  need(SPEC_LIMITS.has(name), "--read-limit takes a name from spec/limits.md, = and a number.");
  return [name, Number(value)];
}

/** The call, or null if it asks for help.
 * @param {string[]} args */
export async function readCall(args) {
  const { values, positionals: paths } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      "as-of": { type: "string" },
      key: REPEATED,
      "reviewer-key": REPEATED,
      identity: REPEATED,
      controlled: { type: "string" },
      require: REPEATED,
      "read-limit": REPEATED,
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return null;
  const { controlled, "as-of": asOf = today() } = values;
  const required = (values.require ?? []).flatMap((list) => list.split(","));
  need(paths.length, "Name a packet.");
  for (const path of paths) need(existsSync(path), `${path} does not exist.`);
  need(new Date(asOf).toJSON()?.slice(0, 10) === asOf, "--as-of takes a date, as YYYY-MM-DD.");
  need(!controlled || statSync(controlled).isDirectory(), "--controlled takes a folder.");
  const areKnown = required.every((name) => ["signed", "recomputed", "exact"].includes(name));
  need(areKnown, "--require takes signed, recomputed or exact.");
  /** @type {Options} */
  const options = {
    asOf,
    required,
    keys: (values.key ?? []).flatMap(keysAt),
    reviewerKeys: (values["reviewer-key"] ?? []).flatMap(keysAt),
    identities: (await Promise.all((values.identity ?? []).map(identitiesAt))).flat(),
    controlled: controlled ? filesIn(controlled) : null,
    limits: Object.fromEntries((values["read-limit"] ?? []).map(limitOf)),
  };
  return { packets: paths.map((path) => ({ path, source: sourceAt(path) })), options };
}
