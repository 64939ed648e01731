// CNT-10 to CNT-13 and VER-3: whether a sound packet is enough.
import { groupKey, isCounted, itemsOf, sum } from "./common.js";
import { MANIFEST } from "./container.js";

export function checkSufficiency(packet) {
  const { disclosure, evidence, files, tables, required, signature, report } = packet;
  const { reported, missingness, tensors } = disclosure;
  const has = (label, entries) => entries.some((entry) => entry.label === label);
  if (!has("harmful", Object.values(reported).flat())) {
    report.add("label-missing", "There are no harmful items.");
  }
  if (!has("benign", [...reported.static, ...reported.route])) {
    report.add("label-missing", "There is no benign burden.");
  }
  for (const entry of reported.static) {
    for (const [id, { low, high }] of Object.entries(entry.flagged)) {
      const message = `Guard ${id} has no known decision in ${groupKey(entry)}.`;
      report.expect(high - low < entry.items, "guard-unobserved", message);
    }
  }
  if (evidence.withheld && !(files.has(MANIFEST) && tensors.some(isCounted))) {
    report.add("attested-uncommitted", "No manifest commits to the rows of attested counts.");
  }
  const exact = Object.values(missingness.static).every((codes) => !Object.keys(codes).length);
  report.expect(exact, "unknown-cells", "Some decisions are not known.");
  // Patterns have no clusters, so a clustered result needs the rows that they summarise.
  const rowsAtHand = sum(tables.filter(({ kind }) => kind === "decisions").map((t) => t.rows));
  const lacksClusters =
    disclosure.uncertainty.clustered.includes("static") && rowsAtHand < itemsOf(reported.static);
  const recomputed = !evidence.withheld && !lacksClusters;
  const met = { signed: signature === "verified", recomputed, exact };
  for (const name of required) {
    report.expect(met[name], "requirement-unmet", `The packet is not ${name}.`);
  }
}
