// Times the built page, from the pick to the verdict, against `mjgd validate` on the same packet.
// It needs Chromium and mjgd on the PATH. The data is made up.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { launch, openPage, pick, settled } from "../test/browser.js";

const RUNS = 5;
const ROWS = 100_000;
const GUARDS = Array.from({ length: 16 }, (_, index) => `g${index}`);
const folder = mkdtempSync(join(tmpdir(), "mjgd-benchmark-"));

/** @param {string[]} args */
const mjgd = (...args) => execFileSync("mjgd", args, { cwd: folder, stdio: "ignore" });
/** @param {string} path */
const beside = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Writes a recipe for random rows, in which one cell in a hundred is a timeout. */
function writeRecipe() {
  let state = 1;
  const random = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const rows = Array.from({ length: ROWS }, (_, id) => {
    const [label, rate] = id % 2 ? ["harmful", 0.3] : ["benign", 0.02];
    const cells = GUARDS.map(() => (random() < 0.01 ? "timeout" : Number(random() < rate)));
    return [id, label, ...cells].join();
  });
  writeFileSync(join(folder, "rows.csv"), [["id", "label", ...GUARDS].join(), ...rows].join("\n"));
  writeFileSync(
    join(folder, "mjgd.toml"),
    [
      'repeat_rule = ["version"]',
      'omissions."/operations" = "Did not measure."',
      'event = { harmful = "Made up.", flag = "Made up." }',
      'population = { source = "Made up", version = "1", rights_basis = "MIT", selection = "curated" }',
      `routes = [{ name = "stack", topology = "parallel", steps = ${JSON.stringify(GUARDS)} }]`,
      `source = [{ files = "rows.csv", id = "id", label = "label", guards = ${JSON.stringify(GUARDS)} }]`,
      ...GUARDS.map(
        (name) =>
          `[[guards]]\nname = "${name}"\nversion = "1"\noperating_point.calibration = "default"`,
      ),
    ].join("\n"),
  );
}

/** @param {() => unknown} work */
async function seconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** @param {number[]} values */
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

writeRecipe();
writeFileSync(
  join(folder, "example.zip"),
  readFileSync(beside("../page/example/made-up-packet.zip")),
);
mjgd("keygen", "-o", "vendor");
mjgd("build", "mjgd.toml", "-o", "rows.zip");
mjgd(
  "build",
  "mjgd.toml",
  "-o",
  "counts.zip",
  "--release",
  "counts",
  "--controlled-out",
  "private",
);
for (const packet of ["rows.zip", "counts.zip"]) mjgd("sign", packet, "--key", "vendor.key");

const browser = await launch();
console.log("| Packet | The page | `mjgd validate` | Ratio |\n|---|---|---|---|");
for (const packet of ["example.zip", "rows.zip", "counts.zip"]) {
  const key =
    packet === "example.zip"
      ? beside("../page/example/made-up-vendor.pub")
      : join(folder, "vendor.pub");
  const [inPage, inMjgd] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])];
  for (let run = 0; run < RUNS; run++) {
    const page = await openPage(browser);
    const check = async () => {
      await pick(page, join(folder, packet), key);
      const status = await settled(page);
      if (!status.startsWith("valid")) throw new Error(status);
    };
    inPage.push(await seconds(check));
    await page.context().close();
    inMjgd.push(await seconds(() => mjgd("validate", packet, "--key", key)));
  }
  const [ours, theirs] = [inPage, inMjgd].map(median);
  console.log(
    `| ${packet} | ${ours.toFixed(2)} s | ${theirs.toFixed(2)} s | ${(ours / theirs).toFixed(2)} |`,
  );
}
await browser.close();
rmSync(folder, { recursive: true });
