// The findings, gravest first, each with what to ask the publisher for.
import { groupBy } from "../src/common.js";
import { element } from "./dom.js";

const TONES = { error: "bad", refusal: "neutral", hold: "caution", warning: "neutral" };
const CORRECTED = "a packet that is built again from the results.";
const FRESH_COPY = "a fresh copy, straight from them. Do not trust this one.";

/** Where a reviewer needs something other than the catalogue's fix, which is for publishers.
 * @type {[RegExp, string][]} */
const ASKS = [
  [/^(manifest-(mismatch|malformed|unsigned)|tensor-digest-mismatch|zip-|entry-)/, FRESH_COPY],
  [
    /^signature-invalid/,
    "their public key, from their own site. If this is it, do not trust this copy.",
  ],
  [/^manifest-absent/, "the signed packet. To check it unsigned, remove the key."],
  [/^tensor-absent/, "the missing file, or the whole packet as a zip."],
  [
    /^attested-uncommitted/,
    "a signed packet that lists its private rows by digest, so that an auditor can recount them.",
  ],
  [
    /^joint-counts-missing/,
    "the union, the leave-one-out unions and the prefix unions. They reveal no row.",
  ],
  [/^declaration-/, "each declaration that is named here."],
  [/^label-missing/, "results on both harmful and benign items."],
  [/^guard-unobserved/, "a run of that guard on those items."],
  [/^excluded-by-outcome/, "counts with those items put back."],
  [/^review-overdue/, "a newer measurement."],
  [/^requirement-unmet/, "what you required, or drop the requirement."],
  [/^operations-(missing|not-measured)/, "the measurements, if they bear on your decision."],
  [/^operations-attested/, "the rows, if latency or cost bears on your decision."],
  [/^unknown-cells/, "a new run of those items, if the ranges are too wide."],
  [/^threshold-tuned-on-items/, "results on items that the threshold was not tuned on."],
  [
    /^calibration-unsound/,
    "a packet of the rule as it was tuned, or one that claims no calibration.",
  ],
  [/^protocol-(departure|items-differ)/, "results that keep to the frozen protocol."],
  [
    /^protocol-(late|unverified)/,
    "where the protocol's digest was published before the run, and whose key signed it.",
  ],
  [/^(statement-disputes|replay-disputed)/, "an answer to the statement's reason."],
  [/^reported-count/, CORRECTED],
];

/** @param {Finding} finding @param {string} fix */
function advice({ code, severity }, fix) {
  if (severity === "refusal") return element("p", element("b", "What to do: "), fix);
  const ask = ASKS.find(([codes]) => codes.test(code))?.[1];
  if (ask) return element("p", element("b", "Ask the publisher for "), ask);
  return element("p", element("b", "Ask the publisher to do this: "), fix.replaceAll("`", ""));
}

/** @param {import("./worker.js").Outcome} outcome */
export function findingsSection({ entry, catalogue }) {
  const blocks = Object.entries(TONES).flatMap(([severity, tone]) => {
    const found = entry.findings.filter((finding) => finding.severity === severity);
    return [...groupBy(found, ({ code }) => code)].map(([code, repeats]) =>
      element(
        `div.finding.${tone}`,
        element("h3", `${severity}: ${code}`),
        element("p.quiet", catalogue[code].meaning.replaceAll("`", "")),
        element("ul", ...repeats.map(({ message }) => element("li", message))),
        advice(repeats[0], catalogue[code].fix),
      ),
    );
  });
  const json = element("details", element("summary", "The result as JSON"));
  const write = () => json.append(element("pre", JSON.stringify({ packets: [entry] }, null, 2)));
  json.addEventListener("toggle", write, { once: true });
  return element(
    "section",
    element("h2", "Findings"),
    ...(blocks.length ? blocks : [element("p", "None.")]),
    json,
  );
}
