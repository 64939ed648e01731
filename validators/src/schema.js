// PKT-11 and PKT-12: the version, then the schema.
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { readSchema } from "./common.js";
import { Fault } from "./findings.js";

export function strictAjv(options) {
  const ajv = addFormats(new Ajv({ strict: true, ownProperties: true, ...options }));
  const isDate = addFormats.get("date").validate;
  return ajv.addFormat("date", (text) => isDate(text) && !text.startsWith("0000"));
}

// Compiling is most of start-up. The tests hold the schema to its metaschema instead.
const QUICK = { meta: false, validateSchema: false, inlineRefs: false, code: { optimize: false } };
let meetsSchema;

/** The version that a document names, if it names one. */
export function versionOf(document) {
  const { mjgd, schema_version: single } = document ?? {};
  if (mjgd !== undefined) return typeof mjgd === "string" ? mjgd : undefined;
  return typeof single === "string" && single.startsWith("mjgd/") ? single : undefined;
}

export function checkSchema(disclosure) {
  if ((versionOf(disclosure) ?? "1.0") !== "1.0") {
    throw new Fault("version-unknown", "This validator knows only version 1.0.");
  }
  meetsSchema ??= strictAjv(QUICK).compile(readSchema("disclosure.schema.json"));
  if (!meetsSchema(disclosure)) {
    const [{ instancePath, message, params }] = meetsSchema.errors;
    const key = params.additionalProperty ? `: ${params.additionalProperty}` : "";
    throw new Fault("schema-violation", `${instancePath || "The disclosure"} ${message}${key}.`);
  }
}
