// The limits on the benign burden that calibration items show (spec/tool/gate.md, "Calibration").
import { guardOf, isExact, must, stepIds } from "../common.js";
import { partsOf, UNSOUND } from "../statistics/calibration.js";
import { lowerBound, upperBound } from "../statistics/intervals.js";

/** @typedef {import("./figures.js").Figure} Figure */
/** @typedef {ReturnType<typeof calibratedLimits>[0]} CalibratedLimit */

/** Whether a figure of benign items refutes a limit, or has no bound that could.
 * @type {(figure: Figure, limit: number) => boolean} */
const mayRefute = ({ count, items, lower }, limit) =>
  lower === null || (isExact(count) ? lower : lowerBound(0.95, count.high, items)) > limit;

/** Each limit, with the strata that it covers, or null for one on the total.
 * @param {Packet} packet
 * @param {(label: string) => Figure[]} blockedOf What the routes that may ship block of a label. */
export function calibratedLimits(packet, blockedOf) {
  const { disclosure, findings } = packet;
  const { calibration } = disclosure;
  if (!calibration || findings.list.some(({ code }) => code === UNSOUND)) return [];
  const { label, items, route, max_benign: each, max_benign_overall: overall } = calibration;
  const [pools, benign] = [label, "benign"].map((name) =>
    blockedOf(name).filter((figure) => figure.route === route),
  );
  const strata = pools.flatMap(({ stratum }) => stratum ?? []);
  /** @param {Figure} figure */
  const limitsOn = ({ stratum }) =>
    [each, stratum === null ? overall : null].filter((limit) => limit !== null);
  /** @param {Figure} pool */
  const isWithin = (pool) =>
    (pool.stratum === null && strata.length ? [overall ?? 1] : limitsOn(pool)).every(
      (limit) => upperBound(0.95, pool.count.high, pool.items) <= limit,
    );
  const isTunedOnItems = stepIds(must(partsOf(calibration, packet).route)).some(
    (id) => guardOf(disclosure, id).operating_point?.calibration === "same_items",
  );
  const isRefuted = benign.some((figure) => limitsOn(figure).some((at) => mayRefute(figure, at)));
  if (!pools.length || !pools.every(isWithin) || isTunedOnItems || isRefuted) return [];
  return [
    ...(each === null ? [] : [{ route, items, limit: each, strata }]),
    ...(overall === null ? [] : [{ route, items, limit: overall, strata: null }]),
  ];
}
