// What the checks need from Node. page/platform.js gives the same in a browser.
import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";
import { cached } from "../common.js";
import singleFile from "../single-file/schema.js";

/** A file of this repository's schema/ or spec/.
 * @param {string} path */
export const published = (path) =>
  readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8");

// The Gregorian calendar from the year 0001, as a pattern, so that compiled schemas need no code.
const LEAP_YEAR = String.raw`\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00`;
const COMMON_DAY = String.raw`(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31`;
const DATE = new RegExp(String.raw`^(?!0000)(\d{4}-(${COMMON_DAY})|(${LEAP_YEAR})-02-29)$`);

/** @param {import("ajv").Options} [options] */
export const strictAjv = (options) =>
  new Ajv.default({ strict: true, ownProperties: true, formats: { date: DATE }, ...options });

// Compiling is most of start-up. The tests hold the schemas to their metaschema instead.
export const QUICK = {
  meta: false,
  validateSchema: false,
  inlineRefs: false,
  code: { optimize: false },
};
/** @type {Map<string, import("ajv").ValidateFunction>} */
const compiled = new Map();

/** The schema at a path of this repository, or that of the `single-file`.
 * @param {string} path */
export const schemaAt = (path) =>
  path === "single-file" ? singleFile : JSON.parse(published(path));

/** @param {string} path */
export const schemaCheck = (path) =>
  cached(compiled, path, () => strictAjv(QUICK).compile(schemaAt(path)));

/** @returns {Promise<import("highs").Highs>} */
export const loadHighs = async () => /** @type {any} */ (await import("highs")).default();
