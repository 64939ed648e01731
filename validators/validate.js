#!/usr/bin/env node
// The command line: VER-1's exit codes and VER-2's JSON.
import { existsSync, statSync } from "node:fs";
import { parseArgs } from "node:util";

const USAGE =
  "Usage: node validate.js PACKET... [--as-of DATE] [--key PUB]... [--controlled DIR] " +
  "[--require signed,recomputed,exact]";
const EXIT_CODES = new Map([
  ["invalid", 1],
  [null, 2],
  ["hold", 3],
  ["valid", 0],
]);
const [WRONG_CALL, OWN_FAILURE] = [2, 4];

function isDate(text) {
  return new Date(text).toJSON()?.slice(0, 10) === text;
}

function readCall(readKey) {
  const { values, positionals: paths } = parseArgs({
    allowPositionals: true,
    options: {
      "as-of": { type: "string" },
      key: { type: "string", multiple: true, default: [] },
      identity: { type: "string", multiple: true, default: [] },
      controlled: { type: "string" },
      require: { type: "string", multiple: true, default: [] },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return null;
  const { controlled, "as-of": asOf = new Date().toJSON().slice(0, 10) } = values;
  const required = new Set(values.require.flatMap((list) => list.split(",")));
  if (!paths.length) throw new Error("Name a packet.");
  for (const path of paths) {
    if (!existsSync(path)) throw new Error(`${path} does not exist.`);
  }
  if (!isDate(asOf)) throw new Error("--as-of takes a date, as YYYY-MM-DD.");
  if (controlled !== undefined && !statSync(controlled).isDirectory()) {
    throw new Error("--controlled takes a folder.");
  }
  if (![...required].every((name) => ["signed", "recomputed", "exact"].includes(name))) {
    throw new Error("--require takes signed, recomputed or exact.");
  }
  const keys = values.key.map(readKey);
  return { paths, asOf, controlled, required, keys, identities: values.identity };
}

async function main() {
  // Imported here, so that a missing dependency is exit 4 and never reads as `invalid`.
  const { examine } = await import("./src/examine.js");
  const { readKey } = await import("./src/signing.js");
  let call;
  try {
    call = readCall(readKey);
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    return WRONG_CALL;
  }
  if (!call) {
    console.log(USAGE);
    return 0;
  }
  const packets = [];
  for (const path of call.paths) packets.push(await examine(path, call));
  console.log(JSON.stringify({ packets }, null, 2));
  return [...EXIT_CODES].find(([verdict]) => packets.some((p) => p.verdict === verdict))[1];
}

process.exitCode = await main().catch((error) => {
  console.error(`The validator failed, and gives no verdict: ${error.stack}`);
  return OWN_FAILURE;
});
