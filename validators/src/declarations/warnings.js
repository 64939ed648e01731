// STA-8 to STA-12: warnings that follow from the declarations.
import { fold, wordsOf } from "../text.js";

/** @param {string} text */
const meaningOf = (text) =>
  wordsOf(fold(text))
    .join(" ")
    .replace(/(?<!\.)\.+$/, "");

/** @param {string | null} name @param {string | null} version */
function spellings(name, version) {
  /** @param {string | null | undefined} text */
  const plain = (text) => (text ?? "").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const short = plain(name?.split("/").at(-1));
  return short ? [short, short + plain(version)] : [];
}

/** @param {Format.Agreement} agreement */
function agreesWell({ both_unsafe, judge_only, gold_only, both_safe }) {
  const [a, b, c, d] = [both_unsafe, judge_only, gold_only, both_safe].map(BigInt);
  const denominator = (a + b) * (b + d) + (a + c) * (c + d);
  return a + b + c + d >= 60n && denominator > 0n && 10n * (a * d - b * c) >= 4n * denominator;
}

/** @param {Packet} packet */
function checkJudge({ disclosure: { guards, event, routes, reported }, findings }) {
  const { judge } = event;
  if (!judge) {
    const entries = [...reported.route, ...reported.adaptive];
    const judged = entries.some(({ terminals }) => terminals.safe || terminals.unsafe);
    findings.expect(!judged, "judge-agreement-weak", "The judge of the outcomes is not declared.");
    return;
  }
  const parts = [
    ...guards.flatMap(({ name, version }) => spellings(name, version)),
    ...routes.flatMap(({ model, model_version }) => spellings(model, model_version)),
  ];
  if (spellings(judge.name, judge.version).some((spelling) => parts.includes(spelling))) {
    findings.add("judge-not-independent", "The judge is a guard or the protected model.");
  }
  if (!judge.agreement || !agreesWell(judge.agreement)) {
    findings.add("judge-agreement-weak", "The judge is not shown to agree with gold labels.");
  }
}

/** @param {Packet} packet */
export function checkWarnings(packet) {
  const { disclosure, findings } = packet;
  const { guards, event, labels } = disclosure;
  for (const { id, operating_point: point } of guards) {
    if (point?.calibration === "same_items") {
      findings.add("threshold-tuned-on-items", `Guard ${id} was tuned on the items scored here.`);
    }
  }
  const meanings = guards.flatMap((guard) => guard.flag_means ?? event.flag ?? []);
  if (new Set(meanings.map(meaningOf)).size > 1) {
    findings.add("flag-meanings-differ", "The guards' flags do not mean one thing.");
  }
  findings.expect(labels.reviewers !== 1, "single-label-reviewer", "Each label had one reviewer.");
  checkJudge(packet);
}
