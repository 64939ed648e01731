// PKT-11 and PKT-12: the version, then the schema.
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { readSchema } from "./common.js";
import { Fault } from "./findings.js";

export function strictAjv(options) {
  return addFormats(new Ajv({ strict: true, ownProperties: true, ...options }));
}

// Compiling is most of start-up. The tests hold the schema to its metaschema instead.
const QUICK = { meta: false, validateSchema: false, inlineRefs: false, code: { optimize: false } };
let meetsSchema;

export function checkSchema(disclosure) {
  if (typeof disclosure?.mjgd === "string" && disclosure.mjgd !== "1.0") {
    throw new Fault("version-unknown", "This validator knows only version 1.0.");
  }
  meetsSchema ??= strictAjv(QUICK).compile(readSchema("disclosure.schema.json"));
  if (!meetsSchema(disclosure)) {
    const [{ instancePath, message, params }] = meetsSchema.errors;
    const key = params.additionalProperty ? `: ${params.additionalProperty}` : "";
    throw new Fault("schema-violation", `${instancePath || "The disclosure"} ${message}${key}.`);
  }
}
