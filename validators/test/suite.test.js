// The whole conformance suite, picked file by file in the built page.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { CODES } from "../src/catalogue.js";
import { groupBy, must } from "../src/common.js";
import { examine } from "../src/examine.js";
import { readCall } from "../src/node/call.js";
import { launch, openPage, pick, settled, shownEntry } from "./browser.js";

/** @typedef {import("../src/examine.js").Entry} Entry */

process.chdir(fileURLToPath(new URL("../../fixtures", import.meta.url)));
/** @type {any[]} */
const cases = JSON.parse(readFileSync("index.json", "utf8")).cases;
const browser = await launch();
const page = await openPage(browser);
after(() => browser.close());

/** The codes that spec/conformance.md compares.
 * @param {Entry} entry */
function comparedCodes({ verdict, findings }, since = "1.0") {
  const compared = findings.filter(({ code, severity }) => {
    if (verdict === "invalid") return severity === "error";
    if (verdict === null) return severity === "refusal";
    return severity !== "warning" || must(CODES.get(code)).since <= since;
  });
  return [...new Set(compared.map(({ code }) => code))].sort();
}

/** @param {any} expected */
async function inThePage({ packet, keys, identities, controlled, as_of, require }) {
  await page.evaluate(
    ([day, required]) => {
      document.getElementById("clear")?.click();
      for (const input of document.querySelectorAll("input")) {
        if (input.id === "as-of") input.value = day;
        if (input.name === "require") input.checked = required.includes(input.value);
      }
    },
    [as_of, require],
  );
  const beside = [...keys, ...identities];
  const picks = statSync(packet).isDirectory() ? [beside, [packet]] : [[packet, ...beside]];
  for (const paths of [...picks, controlled ? [controlled] : []]) {
    if (paths.length) await pick(page, ...paths);
  }
  return { status: await settled(page), entry: await shownEntry(page) };
}

/** @param {any} expected */
async function underNode({ packet, keys, identities, controlled, as_of, require }) {
  const flags = { key: keys, identity: identities, controlled, "as-of": as_of, require };
  const args = Object.entries(flags).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => `--${name}=${value}`),
  );
  const { packets, options } = must(await readCall([packet, ...args]));
  return examine(packets[0].source, options);
}

/** An entry's counts and figures. Bounds are cut to 9 digits, past which engines differ.
 * @param {Entry} entry */
const numbersIn = ({ results, summary }) =>
  JSON.stringify({ results, summary }, (key, value) =>
    key === "upper" || key === "lower" ? value?.toFixed(9) : value,
  );

for (const [family, members] of groupBy(cases, ({ id }) => id.split("/")[0])) {
  test(`the page passes the ${members.length} cases of ${family}`, async () => {
    for (const expected of members) {
      const { id, verdict, codes, basis, signature } = expected;
      const { status, entry } = await inThePage(expected);
      assert.ok(status.startsWith(verdict ?? "not checked"), `${id}: ${status}`);
      assert.deepEqual(
        [id, entry.verdict, comparedCodes(entry, expected.since), entry.basis, entry.signature],
        [id, verdict, codes.toSorted(), basis ?? entry.basis, signature ?? entry.signature],
      );
      // `mjgd conformance` holds the counts under Node to the case's.
      if (entry.results) assert.equal(numbersIn(entry), numbersIn(await underNode(expected)), id);
    }
  });
}
