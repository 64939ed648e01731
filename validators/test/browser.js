// Opens the built page in Chromium, from file:// and offline, and uses it as a reader does.
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

export const PAGE = new URL("../dist/check.html", import.meta.url).href;
const SETTLED = /^(valid|hold|invalid|not checked)/;

/** Chromium from the PATH, or the browser that $CHROMIUM names. */
export const launch = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });

/** @param {import("playwright-core").Browser} browser */
export async function openPage(browser, width = 1100) {
  const context = await browser.newContext({ offline: true, viewport: { width, height: 800 } });
  const page = await context.newPage();
  await page.goto(PAGE);
  return page;
}

/** Picks some files, or one folder.
 * @param {Page} page @param {string[]} paths */
export async function pick(page, ...paths) {
  const isFolder = statSync(paths[0]).isDirectory();
  if (isFolder) await page.evaluate(`document.getElementById("picker").webkitdirectory = true`);
  await page.setInputFiles("input[type=file]", paths);
}

/** The status, once it has a verdict or says that there is none.
 * @param {Page} page */
export async function settled(page) {
  const status = await page.waitForFunction(
    (pattern) => {
      const text = document.querySelector("[role=status]")?.textContent ?? "";
      return pattern.test(text) && text;
    },
    SETTLED,
    { polling: 5, timeout: 120_000 },
  );
  return String(await status.jsonValue());
}

/** The entry that the page shows under "The result as JSON".
 * @param {Page} page @returns {Promise<import("../src/examine.js").Entry>} */
export async function shownEntry(page) {
  const text = await page.evaluate(async () => {
    const details = /** @type {HTMLDetailsElement} */ (document.querySelector("#findings details"));
    details.open = true;
    await new Promise((resolve) => details.addEventListener("toggle", resolve));
    return details.querySelector("pre")?.textContent ?? "";
  });
  return JSON.parse(text).packets[0];
}
