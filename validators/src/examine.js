// The order of the checks (spec/verdicts.md), and one packet's entry in the output of VER-2.
import { RUN_ESTIMANDS, sha256, VERSIONS } from "./common.js";
import { checkDeclarations } from "./declarations/declarations.js";
import { checkNames } from "./declarations/names.js";
import { checkWarnings } from "./declarations/warnings.js";
import { Fault, Findings } from "./findings.js";
import { Limits } from "./limits.js";
import { checkListed, checkPresent, checkZipSizes, readContainer } from "./packet/container.js";
import { readJson } from "./packet/json.js";
import { DISCLOSURE, MANIFEST } from "./packet/paths.js";
import { fillAbsentKeys, SINGLE_FILE, schemaProblem, versionOf } from "./packet/schema.js";
import { basisOf, resultsOf } from "./results.js";
import { checkCalls } from "./routes/calls.js";
import { checkRuns } from "./routes/counts.js";
import { weighRuns } from "./routes/evidence.js";
import { checkMeasures } from "./routes/measures.js";
import { checkSingleFile } from "./single-file/checks.js";
import { checkStatic, weighStatic } from "./static/counts.js";
import { checkStacks } from "./static/stacks.js";
import { checkCalibration } from "./statistics/calibration.js";
import { checkRates } from "./statistics/guards.js";
import { checkIntervals } from "./statistics/listed.js";
import { Rates } from "./statistics/rates.js";
import { checkExactStacks, checkSufficiency } from "./sufficiency.js";
import { summarise } from "./summary/summary.js";
import { checkDigests } from "./tensors/digests.js";
import { listInlinePatterns } from "./tensors/inline.js";
import { checkItems } from "./tensors/items.js";
import { checkScores } from "./tensors/scores.js";
import { checkSeals, checkTensors } from "./tensors/tensors.js";
import { checkTests } from "./tensors/tests.js";
import { checkProtocol } from "./trust/protocol.js";
import { checkManifest, checkStatements } from "./trust/signing.js";

const SCHEMA = "disclosure.schema.json";

/** The disclosure's JSON and its version, if it has both.
 * @param {Packet} packet */
function parseDisclosure({ files, findings, budget }) {
  const bytes = files.get(DISCLOSURE);
  if (!bytes) return null;
  const { value, faults } = readJson(bytes, DISCLOSURE, budget);
  for (const { code, message } of faults) findings.add(code, message);
  return faults.length ? null : { document: value, version: versionOf(value) };
}

/** A later format may be signed in another way, so its version outranks its manifest's faults.
 * @param {Packet} packet */
async function yieldToVersion(packet) {
  const { findings } = packet;
  if (findings.list.some(({ code }) => code === "manifest-mismatch")) return;
  const trial = new Findings(1);
  await trial.passes(() => parseDisclosure({ ...packet, findings: trial }));
  if (trial.list[0]?.code === "version-unknown") findings.list = trial.list;
}

/** Stages 1 to 3, up to the version.
 * @param {Source} source @param {Packet} packet */
async function open(source, packet) {
  const { files, keys, findings } = packet;
  const opened = await findings.passes(() => readContainer(source, packet));
  packet.signature = files.has(MANIFEST) ? "unchecked" : "absent";
  if (!opened) return null;
  if (keys.length) {
    let isVouched = false;
    await findings.passes(() => (isVouched = checkManifest(packet)));
    if (!isVouched) return yieldToVersion(packet).then(() => null);
  }
  checkPresent(packet);
  /** @type {ReturnType<typeof parseDisclosure>[]} */
  const parsed = [];
  await findings.passes(() => parsed.push(parseDisclosure(packet)));
  if (findings.has("refusal")) return null;
  if (!keys.length) await findings.passes(() => checkManifest(packet));
  return parsed[0] ?? null;
}

/** Stage 7.
 * @param {Packet} packet */
async function checkCounts(packet) {
  packet.onProgress?.("Counting the rows");
  packet.evidence = {
    static: weighStatic(packet),
    route: weighRuns("route", packet),
    adaptive: weighRuns("adaptive", packet),
  };
  checkItems(packet);
  checkDigests(packet);
  checkScores(packet);
  await checkStatic(packet);
  for (const estimand of RUN_ESTIMANDS) await checkRuns(estimand, packet);
}

/** Stages 4 to 8, for a document of the packet format.
 * @param {any} document @param {string} version @param {Packet} packet @param {Rates} rates */
async function checkDisclosure(document, version, packet, rates) {
  const { findings } = packet;
  /** @param {(packet: Packet) => unknown} check */
  const passes = (check) => findings.passes(() => check(packet));
  const problem = schemaProblem(document, `schema/${version}/${SCHEMA}`);
  if (problem) throw new Fault("schema-violation", problem);
  fillAbsentKeys(document, SCHEMA);
  listInlinePatterns(document);
  packet.disclosure = document;

  checkListed(document.tensors, packet);
  for (const check of [checkZipSizes, checkDeclarations, checkWarnings]) check(packet);
  const seals = await checkSeals(packet);
  const areNamed = await passes(checkNames);
  const areRead = await passes(async () => {
    await checkTensors(packet, seals);
    if (areNamed) checkTests(packet);
  });
  if (document.protocol?.frozen) await passes(checkProtocol);
  if (!areNamed || !areRead || !(await passes(checkCounts))) return;

  const areStacked = await passes(checkStacks);
  for (const check of [checkCalls, checkMeasures]) check(packet);
  packet.results = await resultsOf(packet);
  checkSufficiency(packet);
  checkRates(packet);
  checkCalibration(packet);
  if (!areStacked) return;
  await checkExactStacks(packet, rates);
  await checkIntervals(packet, rates);
}

/** Who signed what, and whether a given key shows it.
 * @param {Packet} packet */
function signaturesOf({ signedBy, statements, protocol, keys, reviewerKeys }) {
  const given = [...keys, ...reviewerKeys];
  /** @param {PublicKey | null | undefined} key */
  const named = (key) => (key ? { key: key.name, fingerprint: key.fingerprint } : null);
  return {
    signed_by: named(signedBy),
    statements: statements.map(({ signedBy: isSigner, ...said }) => ({
      ...said,
      signed_by: named(given.find(isSigner)),
    })),
    protocol: protocol && {
      digest: protocol.digest,
      frozen_on: protocol.frozen.frozen_on,
      signed_by: named(given.find(({ fingerprint }) => fingerprint === protocol.key.fingerprint)),
    },
  };
}

/** Checks one packet. Only a `valid` or `hold` one has `results` and a `summary`.
 * @param {Source} source @param {Options} options */
export async function examine(source, options) {
  const budget = new Limits(options.limits);
  const findings = new Findings(budget.most("repeats"));
  const contents = { files: new Map(), wrongSizes: [], tables: [], statements: [] };
  /** @type {Packet} */
  const packet = /** @type {any} */ ({ ...options, ...contents, findings, budget, protocol: null });
  const rates = new Rates(packet);
  await findings.passes(async () => {
    const { document, version } = (await open(source, packet)) ?? {};
    if (!version) return;
    if (VERSIONS.includes(version)) findings.version = version;
    checkStatements(packet);
    if (version === SINGLE_FILE) await checkSingleFile(document, packet);
    else await checkDisclosure(document, version, packet, rates);
  });
  const { verdict, list } = findings;
  const isSound = verdict === "valid" || verdict === "hold";
  const results = isSound ? Object.values(packet.results).flat() : [];
  const bytes = packet.files.get(DISCLOSURE);
  return {
    verdict,
    basis: results.length ? basisOf(results) : null,
    signature: packet.signature,
    findings: list,
    digest: bytes ? sha256(bytes) : null,
    ...signaturesOf(packet),
    ...(isSound && { summary: await summarise(packet, rates), results: packet.results }),
  };
}

/** @typedef {Awaited<ReturnType<typeof examine>>} Entry */
