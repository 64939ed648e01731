// The verdict, who signed, and what the counts rest on.
import { element } from "./dom.js";

/** @typedef {import("../src/examine.js").Entry} Entry */

const VERDICTS = {
  valid: ["good", "Complete, and consistent with its evidence. That never means safe."],
  hold: ["caution", "It is consistent, but not enough. The findings say what to ask for."],
  invalid: ["bad", "Malformed, self-contradictory or altered. Use none of its numbers."],
};
const BASES = {
  recomputed: "Every count was worked out again from the rows.",
  attested:
    "Some rows are withheld. Their counts are possible, but rest on the publisher's word until an auditor recounts them.",
};
const GRAVEST = ["error", "refusal", "hold"];

/** @param {string} tone @param {string} word @param {import("./dom.js").Child[]} lines */
export const banner = (tone, word, ...lines) =>
  element(
    `div.verdict.${tone}`,
    element("p", element("b", word)),
    ...lines.flatMap((line) => (line ? [" ", element("p", line)] : [])),
  );

/** No verdict, with the reason and the command that can give one.
 * @param {string} reason @param {string | null} [command] */
export const notChecked = (reason, command) =>
  banner(
    "neutral",
    "not checked",
    reason,
    command && element("span", "With mjgd installed, run ", element("code", command)),
  );

/** @param {Entry} entry @param {boolean} isLoose @param {string} command */
export function verdictBanner({ verdict, basis, findings }, isLoose, command) {
  const [gravest] = GRAVEST.flatMap((severity) => findings.filter((f) => f.severity === severity));
  if (!verdict)
    return notChecked(gravest.message, gravest.code === "seal-unopened" ? null : command);
  const [tone, meaning] = VERDICTS[verdict];
  const lacksFiles = findings.some(({ code }) =>
    /^(tensor-absent|manifest-(absent|mismatch))$/.test(code),
  );
  const hint = "You gave single files. If the packet is a folder, choose the whole folder.";
  const isDisputed = findings.some(({ code }) => code === "statement-disputes");
  return banner(
    tone,
    verdict,
    meaning,
    gravest?.message,
    verdict === "valid" && basis === "attested" && "Its counts rest on the publisher's word.",
    isDisputed && "A second party disputes it.",
    isLoose && lacksFiles && hint,
  );
}

/** @param {Entry["signed_by"]} signer */
const keyText = (signer) => (signer ? `by the key ${signer.key}` : "by no key that you gave");

/** @param {Entry} entry @param {boolean} hasKeys */
function signatureText({ signature, signed_by: signer }, hasKeys) {
  if (signer) return `Signed ${keyText(signer)}, ${signer.fingerprint}.`;
  if (signature === "absent") return "Nothing shows who made this, or that it is unaltered.";
  if (hasKeys) return "Your keys do not show that the publisher signed these files.";
  return "Anyone can sign a packet. Add the publisher's public key to see if they did.";
}

/** @param {Entry} entry @param {boolean} hasKeys */
export function standing(entry, hasKeys) {
  const { signature, basis, statements, protocol } = entry;
  /** @type {(name: string, state: string, text: string) => HTMLElement} */
  const line = (name, state, text) => element("li", `${name}: `, element("b", state), `. ${text}`);
  return element(
    "ul.plain.standing",
    line("Signature", signature, signatureText(entry, hasKeys)),
    ...statements.map(({ role, outcome, reason, signed_by: signer }) =>
      line(`A ${role}'s statement`, outcome, `Signed ${keyText(signer)}: “${reason}”`),
    ),
    protocol &&
      line(
        "Protocol",
        `frozen on ${protocol.frozen_on}`,
        `That is its signer's word, unless the digest ${protocol.digest} was published before the run. Signed ${keyText(protocol.signed_by)}.`,
      ),
    basis && line("Basis", basis, BASES[basis]),
  );
}
