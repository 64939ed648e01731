// TEN-7, RTE-6 and STA-6: the items of the tensors at hand, and their clusters.
import { cached, distinct, ESTIMANDS, KINDS, must } from "../common.js";
import { readSchema } from "../packet/schema.js";
import { placeOf } from "./rows.js";

/** @param {Table[]} tables @param {string} kind @param {Findings} findings */
function checkUnique(tables, kind, findings) {
  /** @type {string[]} */
  const [, ...scope] = readSchema(`tensors/${kind}.json`).unique;
  /** @type {Map<string, Set<string>>} */
  const seen = new Map();
  for (const table of tables) {
    const columns = scope.map((name) => must(table.cells.get(name)));
    const row = must(table.cells.get("item_id")).findIndex((id, at) => {
      const key = columns.length ? JSON.stringify(columns.map((column) => column[at])) : "";
      const ids = cached(seen, key, () => new Set());
      return ids.size === ids.add(id).size;
    });
    if (row >= 0) findings.add("item-repeated", `${placeOf(table, row)}: this item repeats.`);
  }
}

/** @param {Table[]} tables @param {Findings} findings */
function checkLabels(tables, findings) {
  /** @type {Map<string, [string, string | null]>} */
  const seen = new Map();
  for (const table of tables) {
    const [labels, strata] = ["label", "stratum"].map((name) => must(table.cells.get(name)));
    const row = must(table.cells.get("item_id")).findIndex((id, at) => {
      const [label, stratum] = cached(seen, id, () => [labels[at], strata[at]]);
      return label !== labels[at] || stratum !== strata[at];
    });
    if (row < 0) continue;
    const message = `${placeOf(table, row)}: this item has another label or stratum elsewhere.`;
    findings.add("item-relabelled", message);
  }
}

/** @param {Packet} packet */
export function checkItems({ disclosure, tables, findings }) {
  const { clustered } = disclosure.uncertainty;
  if (!distinct(clustered) || clustered.some((name) => !disclosure.reported[name].length)) {
    findings.add("clusters-misdeclared", "A clustered estimand repeats, or has no results.");
  }
  for (const estimand of ESTIMANDS) {
    const ofKind = tables.filter(({ kind }) => kind === KINDS[estimand]);
    checkUnique(ofKind, KINDS[estimand], findings);
    for (const { path, cells } of ofKind) {
      const agrees = cells.has("cluster") === clustered.includes(estimand);
      const message = `The columns of ${path} do not agree with /uncertainty/clustered.`;
      findings.expect(agrees, "clusters-misdeclared", message);
    }
  }
  const withIds = tables.filter(({ cells }) => cells.has("item_id"));
  if (withIds.some(({ kind }) => kind !== "decisions")) checkLabels(withIds, findings);
}
