// What the checks need from the page. src/node/platform.js gives the same under Node.
import { checks, texts } from "built:published";
import { deflated, size } from "built:solver";
import { must } from "../src/common.js";
import { inflate } from "../src/packet/inflate.js";
import { fromBase64 } from "../src/text.js";

/** @param {string} path */
export const published = (path) => must(texts[path]);
/** @param {string} path */
export const schemaCheck = (path) => must(checks[path])();

/** @returns {Promise<import("highs").Highs>} */
export async function loadHighs() {
  const { default: load } = /** @type {any} */ (await import("highs"));
  const module = await WebAssembly.compile(inflate(fromBase64(deflated), size, "raw").bytes);
  // This build of HiGHS ignores `wasmBinary`, and would fetch its file.
  /** @type {(imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void) => void} */
  const instantiateWasm = (imports, done) => done(new WebAssembly.Instance(module, imports));
  return load({ instantiateWasm });
}
