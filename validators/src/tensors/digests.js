// TEN-10: the digests of the items, against the rows that have their source ids.
import { cached, ESTIMANDS, groupBy, KINDS, rowsOf, runKey, sha256 } from "../common.js";
import { byCodePoint, utf8 } from "../text.js";

const MOST_ROWS = 100_000;
/** How many of an item's id, label, stratum and cluster each kind of digest takes. */
const [PLAIN, STRATIFIED, FULL] = [2, 3, 4];

/** @typedef {Names & {id: string, cluster: string}} Item */

/** @param {string} text */
const netstring = (text) => `${/[^\0-\x7f]/.test(text) ? utf8(text).length : text.length}:${text},`;

/** The tables' rows, in the order of their ids.
 * @param {Table[]} tables @returns {Item[]} */
function sortedRows(tables) {
  const rows = tables.flatMap(({ cells }) => {
    const names = ["item_id", "label", "stratum", "route", "attacker", "version", "cluster"];
    const [ids, labels, strata, routes, attackers, versions, clusters] = names.map(
      (name) => cells.get(name) ?? [],
    );
    return ids.map((id, row) => ({
      id,
      label: labels[row],
      stratum: strata[row],
      route: routes[row],
      attacker: attackers[row],
      version: versions[row],
      cluster: clusters[row] ?? id,
    }));
  });
  return rows.sort((a, b) => byCodePoint(a.id, b.id));
}

/** @param {Item[]} rows @param {number} width */
function digestOf(rows, width) {
  const least = new Map();
  const lines = rows
    .filter(({ id }, at) => id !== rows[at - 1]?.id)
    .map(({ id, label, stratum, cluster }) => {
      const values = [id, label, stratum ?? "", width === FULL && cached(least, cluster, () => id)];
      return values.slice(0, width).map(netstring).join("");
    });
  return sha256(utf8(lines.join("")));
}

/** Whether every digest of one estimand is null or that of its rows.
 * @param {Estimand} estimand @param {Format.Sample} sample @param {Item[]} rows
 * @param {Format.Population} population */
function agrees(estimand, sample, rows, population) {
  /** @type {(stated: string | null, items: Item[] | undefined, width: number) => boolean} */
  const fits = (stated, items, width) =>
    stated === null || (items !== undefined && stated === digestOf(items, width));
  const isFirst = ESTIMANDS.find((name) => population[name]) === estimand;
  const runs = groupBy(estimand === "static" || !sample.runs.length ? [] : rows, runKey);
  return (
    fits(isFirst ? population.digest : null, rows, PLAIN) &&
    fits(sample.digest, rows, STRATIFIED) &&
    fits(sample.full_digest, estimand === "static" ? rows : undefined, FULL) &&
    sample.runs.every((run) => {
      const items = runs.get(runKey(run));
      return fits(run.digest, items, PLAIN) && fits(run.full_digest, items, FULL);
    })
  );
}

/** An estimand's tensors with ids, if they are all at hand and have every item; else null.
 * @param {Estimand} estimand @param {Packet} packet */
function everyRow(estimand, { disclosure: { tensors }, tables, evidence }) {
  const atHand = tables.filter(({ kind }) => kind === KINDS[estimand]);
  const listed = tensors.filter(({ kind }) => kind === KINDS[estimand]);
  const isSummarised = listed.some(({ summarised }) => summarised);
  const lacksIds =
    estimand === "static" &&
    tensors.some(
      ({ kind, access }) => kind === "patterns" && !(isSummarised && access === "public"),
    );
  const isWhole = atHand.length === listed.length && !evidence[estimand].withheld && !lacksIds;
  return isWhole && atHand.length ? atHand : null;
}

/** @param {Packet} packet */
export function checkDigests(packet) {
  const { disclosure, required, findings } = packet;
  const { population } = disclosure;
  if (population.item_ids !== "source") return;
  for (const estimand of ESTIMANDS) {
    const [sample, atHand] = [population[estimand], everyRow(estimand, packet)];
    if (!sample || !atHand) continue;
    const always = rowsOf(atHand) <= MOST_ROWS || disclosure.protocol?.frozen;
    if (!always && !required.includes("recomputed")) continue;
    if (agrees(estimand, sample, sortedRows(atHand), population)) continue;
    const message = `The ${estimand} items in the rows do not give the listed digests.`;
    findings.add("population-digest-mismatch", message, always ? "1.0" : "1.1");
  }
}
