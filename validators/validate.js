#!/usr/bin/env node
// The command line: VER-1's exit codes and VER-2's JSON.
const [WRONG_CALL, OWN_FAILURE] = [2, 4];
/** @type {[Verdict, number][]} */
const EXIT_CODES = [
  ["invalid", 1],
  [null, 2],
  ["hold", 3],
  ["valid", 0],
];

async function main() {
  // Imported here, so that a missing dependency is exit 4 and never reads as `invalid`.
  const { examine } = await import("./src/examine.js");
  const { readCall, USAGE } = await import("./src/node/call.js");
  let call;
  try {
    call = await readCall(process.argv.slice(2));
  } catch (error) {
    console.error(`${/** @type {Error} */ (error).message}\n${USAGE}`);
    return WRONG_CALL;
  }
  if (!call) {
    console.log(USAGE);
    return 0;
  }
  /** @type {{path: string, verdict: Verdict}[]} */
  const packets = [];
  for (const { path, source } of call.packets) {
    packets.push({ path, ...(await examine(source, call.options)) });
  }
  console.log(JSON.stringify({ packets }, null, 2));
  return EXIT_CODES.find(([verdict]) => packets.some((entry) => entry.verdict === verdict))?.[1];
}

process.exitCode = await main().catch((error) => {
  console.error(`The validator failed, and gives no verdict: ${error.stack}`);
  return OWN_FAILURE;
});
