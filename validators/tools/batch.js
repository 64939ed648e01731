// Checks many packets in one process. Reads a JSON list of argument lists for validate.js, and
// prints a JSON list with each packet's entry, or with the `failure` that it met.
import { json } from "node:stream/consumers";
import { must } from "../src/common.js";
import { examine } from "../src/examine.js";
import { readCall } from "../src/node/call.js";

const entries = [];
for (const args of /** @type {string[][]} */ (await json(process.stdin))) {
  try {
    const { packets, options } = must(await readCall(args));
    entries.push(await examine(packets[0].source, options));
  } catch (error) {
    entries.push({ failure: /** @type {Error} */ (error).stack });
  }
}
console.log(JSON.stringify(entries));
