// The reader's own limits on misses and burden, beside the upper bounds.
import { same } from "../src/common.js";
import { byId, element, fill, inputById } from "./dom.js";
import { calibratedText, percent, placeOf, shareText } from "./words.js";

/** @typedef {import("./words.js").Figure} Figure */

/** @param {Figure} figure @param {number} limit */
function outcomeOf(figure, limit) {
  const { upper } = figure;
  const place = placeOf(figure, true);
  const subject = `${shareText(figure)} ${figure.stratum === null ? "in all" : "in one stratum"}${place && ` (${place})`}`;
  if (upper === null) {
    return element(
      "p.bad",
      element("b.state", "No bound: "),
      `${subject}, whose clusters are withheld.`,
    );
  }
  const [tone, word] = upper <= limit ? ["good", "Under"] : ["bad", "Over"];
  return element(
    `p.${tone}`,
    element("b.state", `${word} your limit: `),
    `up to ${percent(upper)}, from ${subject}.`,
  );
}

/** @param {string} name @param {(Figure | null | undefined)[]} figures The total, then the highest bound.
 * @param {import("../src/summary/calibrated.js").CalibratedLimit[]} calibrated */
function showLimit(name, [total, worst], calibrated = []) {
  const typed = inputById(`max-${name}`).value.trim().replace(/\s*%$/, "").replace(",", ".");
  const id = `${name}-outcome`;
  if (!typed) return fill(id);
  if (!/^(\d+\.?\d*|\.\d+)$/.test(typed) || Number(typed) > 100) {
    return fill(id, element("p.bad.state", "Type a percentage from 0 to 100, such as 2.5."));
  }
  if (!total || !worst)
    return fill(id, element("p.bad.state", "Not measured for the stack that ships."));
  const figures = same(total, worst) ? [total] : [worst, total];
  // Dividing by 100 can round to just below a limit that the packet states, as for 1.4%.
  const limit = Number(`${typed}e-2`);
  const isShown = worst.upper !== null && worst.upper <= limit;
  const others = isShown ? [] : calibrated.filter((shown) => shown.limit <= limit);
  fill(
    id,
    ...figures.map((figure) => outcomeOf(figure, limit)),
    ...others.map((shown) =>
      element(
        "p",
        element("b", "Other items may show it: "),
        `at most ${percent(shown.limit)} ${calibratedText(shown)}`,
      ),
    ),
  );
}

/** @param {import("../src/summary/summary.js").Summary | undefined} summary */
export function showLimits(summary) {
  byId("limits").hidden = !summary;
  if (!summary) return;
  const misses = summary.through.find(({ estimand }) => estimand === "static");
  showLimit("misses", [misses, summary.worst_bounds.misses]);
  showLimit("burden", [summary.burden, summary.worst_bounds.burden], summary.calibrated);
}
