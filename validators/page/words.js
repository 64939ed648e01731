// Figures, routes and rules in words, as `mjgd validate` prints them.
import { countText } from "../src/common.js";
import { isCombination, operands } from "../src/declarations/terms.js";
import { listOf } from "../src/text.js";

/** @typedef {import("../src/summary/figures.js").Figure} Figure */

/** A rate in percent, to one decimal, or to as many as keep it from looking like 0 or 100.
 * @param {number} rate */
function digits(rate) {
  const value = 100 * rate;
  let decimals = 1;
  while (value % 100 !== 0 && Number(value.toFixed(decimals)) % 100 === 0) decimals += 1;
  // toFixed rounds a tie up, and mjgd rounds it to the even digit.
  return (decimals === 1 && value % 1 === 0.25 ? value - 0.01 : value).toFixed(decimals);
}

/** @param {number} rate */
export const percent = (rate) => `${digits(rate)}%`;

/** @param {{count: Count, items: number}} share */
export const rateText = ({ count: { low, high }, items }) =>
  (low === high ? "" : `${digits(low / items)}-`) + percent(high / items);

/** @param {{count: Count, items: number}} share */
export const shareText = ({ count, items }) =>
  `${countText(count)} of ${items}`.replace(/\d+/g, (number) =>
    Number(number).toLocaleString("en"),
  );

/** @param {Figure} figure */
export const boundText = ({ upper }) =>
  upper === null ? "with no bound" : `at most ${percent(upper)}`;

/** What calibration items show, after the limit itself.
 * @param {import("../src/summary/calibrated.js").CalibratedLimit} calibrated */
export function calibratedText({ route, items, strata }) {
  const scope = strata?.length
    ? `in ${strata.length > 1 ? "each of " : ""}${listOf(strata)}`
    : "in all";
  return `${scope}, on route ${route}, by the ${items.toLocaleString("en")} benign items that set its cut. It is the publisher's word that they chose nothing else.`;
}

/** What happens to the items that a figure counts.
 * @param {Figure} figure */
export function fateOf({ estimand, label }) {
  if (label === "benign") return estimand === "static" ? "are flagged" : "are blocked";
  return estimand === "static" ? "get through" : "end unsafe";
}

/** A figure's stratum, route and attacker, leaving out the route if it is the only one.
 * @param {Figure} figure @param {boolean} namesRoute */
export function placeOf({ stratum, route, attacker, version }, namesRoute) {
  const parts = [
    stratum,
    namesRoute && route && `route ${route}`,
    attacker && `attacker ${attacker}`,
    version && `version ${version}`,
  ];
  return parts.filter(Boolean).join(", ");
}

/** A rule, as the expression that docs/rules.md describes.
 * @param {Format.Term} term @returns {string} */
export function ruleText(term) {
  const { op, value } = term;
  const plain = operands(term).map(ruleText);
  const parts = operands(term).map((part, at) =>
    part.op === "sum" || (isCombination(part) && part.op !== "at_least")
      ? `(${plain[at]})`
      : plain[at],
  );
  if (term.guard) return term.guard;
  if (term.strata) return `stratum in ${JSON.stringify(term.strata)}`;
  switch (op) {
    case "number":
      return `${value}`;
    case "at_least":
      return `at_least(${term.count}, ${plain.join(", ")})`;
    case "min":
    case "max":
    case "logit":
      return `${op}(${plain.join(", ")})`;
    case "not":
      return `not ${parts[0]}`;
    case "negative":
      return `-${parts[0]}`;
    case "times":
      return `${value}*${parts[0]}`;
    case "divide":
      return `${parts[0]}/${value}`;
    case "sum":
      return parts.join(" + ");
    default:
      return (term.test ? plain : parts).join(` ${op} `);
  }
}
