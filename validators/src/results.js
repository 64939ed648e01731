// The results of a packet whose counts are sound, with a total for each label (CNT-2, RTE-7).
import { groupBy, itemsOf, runKey } from "./common.js";
import { addRuns } from "./routes/recount.js";
import { addStatic } from "./static/recount.js";
import { staticResult } from "./static/withheld.js";

/** @param {{basis: string}[]} results @returns {Result["basis"]} */
export const basisOf = (results) =>
  results.some(({ basis }) => basis === "attested") ? "attested" : "recomputed";

/** The results, with a total before the strata of each label that has them.
 * @template {Result} R @param {R[]} results @param {(strata: R[]) => object} add @returns {R[]} */
function withTotals(results, add) {
  return [...groupBy(results, runKey).values()].flatMap((strata) => {
    if (strata[0].stratum === null) return strata;
    const total = { stratum: null, items: itemsOf(strata), basis: basisOf(strata) };
    return [{ ...strata[0], ...add(strata), ...total }, ...strata];
  });
}

/** @param {RunGroup} group @returns {RunResult} */
const runResult = ({ entry, recount, withheld }) =>
  withheld ? { ...entry, basis: "attested" } : { ...recount, basis: "recomputed" };

/** @param {Packet} packet @returns {Promise<Results>} */
export async function resultsOf(packet) {
  const { evidence } = packet;
  const groups = [];
  for (const group of evidence.static.groups) {
    // Only the single file can have a group of no items.
    if (group.entry.items) groups.push(await staticResult(group, packet));
  }
  return {
    static: withTotals(groups, (strata) => addStatic(strata, evidence.static.ids)),
    route: withTotals(evidence.route.groups.map(runResult), addRuns),
    adaptive: withTotals(evidence.adaptive.groups.map(runResult), addRuns),
  };
}
