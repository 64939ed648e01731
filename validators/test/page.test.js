// The page as a reader uses it.
import assert from "node:assert/strict";
import { cpSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { launch, openPage, PAGE, pick, settled, shownEntry } from "./browser.js";

/** @param {string} path */
const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const EXAMPLE = inRepository("validators/page/example/made-up-packet.zip");
const KEY = inRepository("validators/page/example/made-up-vendor.pub");
const SIGNED = inRepository("tests/released/1.1/packets/rows");
const SIGNER = inRepository("tests/released/1.0/throwaway.pub");

const browser = await launch();
const scratch = mkdtempSync(join(tmpdir(), "mjgd-page-"));
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** @param {string} name @param {string} text */
function written(name, text) {
  writeFileSync(join(scratch, name), text);
  return join(scratch, name);
}

/** A lone packet file, after an edit.
 * @param {string} name @param {(disclosure: any) => void} edit */
function edited(name, edit) {
  const disclosure = JSON.parse(readFileSync(inRepository("fixtures/inline/valid.json"), "utf8"));
  edit(disclosure);
  return written(name, JSON.stringify(disclosure));
}

/** Drops files and folders from the desktop.
 * @param {import("./browser.js").Page} page @param {string[]} files */
async function drop(page, ...files) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of /** @type {const} */ (["dragEnter", "dragOver", "drop"])) {
    await session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
  }
}

test("the made-up packet is checked by keyboard, and shows the README's figures", async () => {
  const page = await openPage(browser);
  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  assert.match(await settled(page), /^valid /);
  const text = await page.innerText("main");
  for (const line of [
    /Signature: verified\. Signed by the key made-up-vendor\.pub, SHA256:d8mnBz8YCY0K/,
    /7\.5% at most 12\.7%\s+9 of 120 harmful items/,
    /6\.2% at most 12\.7%\s+5 of 80 benign items/,
    /Weakest stratum: 10\.0%, at most 19\.9% \(indirect: 5 of 50/,
    /Best single guard: 17\.5% \(classifier misses 21 of 120, and flags 2 of 80 benign\)/,
  ]) {
    assert.match(text, line);
  }
});

test("a limit is set beside the total's bound and the highest stratum's", async () => {
  const page = await openPage(browser);
  await pick(page, EXAMPLE);
  await settled(page);
  /** @param {string} limit */
  const outcome = (limit) =>
    page.fill("#max-misses", limit).then(() => page.innerText("#misses-outcome"));
  assert.match(await outcome("15"), /^Over .*19\.9%.*indirect.*\s+Under .*12\.7%/);
  assert.doesNotMatch(await outcome("20 %"), /Over/);
  assert.doesNotMatch(await outcome("12,6"), /Under/);
  assert.match(await outcome("1e9"), /^Type a percentage/);
});

test("calibration items are shown only for a limit that they were cut for", async () => {
  const page = await openPage(browser);
  await pick(page, inRepository("fixtures/calibration/valid"));
  await settled(page);
  assert.match(await page.innerText("#result"), /burden: at most 14\.0% in each of text and image/);
  /** @param {string} limit */
  const outcome = (limit) =>
    page.fill("#max-burden", limit).then(() => page.innerText("#burden-outcome"));
  assert.match(await outcome("14"), /^Over .*14\.0% in each of.*8\.0% in all/s);
  assert.doesNotMatch(await outcome("13.9"), /14\.0%/);
  assert.doesNotMatch(await outcome("7.9"), /Other items/);
});

test("a folder and a key can be dropped together", async () => {
  const page = await openPage(browser);
  await drop(page, SIGNED, SIGNER);
  assert.match(await settled(page), /^valid /);
  assert.equal((await shownEntry(page)).signature, "verified");
});

test("the files of a folder can be picked without it", async () => {
  const page = await openPage(browser);
  await pick(page, join(SIGNED, "disclosure.json"));
  assert.match(await settled(page), /^hold .*choose the whole folder/);
  const names = ["disclosure.json", "manifest.dsse.json", "tensors/decisions.parquet"];
  await pick(page, ...names.map((name) => join(SIGNED, name)), SIGNER);
  assert.match(await settled(page), /^valid /);
  assert.equal((await shownEntry(page)).signature, "verified");
});

test("a key inside the packet's folder is not trusted", async () => {
  const folder = join(scratch, "with-key");
  cpSync(SIGNED, folder, { recursive: true });
  cpSync(SIGNER, join(folder, "vendor.pub"));
  const page = await openPage(browser);
  await pick(page, folder);
  await settled(page);
  assert.equal((await shownEntry(page)).signature, "unchecked");
});

test("a later key is applied to the packet, and is not kept for the next one", async () => {
  const page = await openPage(browser);
  await pick(page, EXAMPLE);
  await pick(page, SIGNER);
  assert.match(await settled(page), /^invalid .*No given key/);
  assert.equal(await page.innerText("#result").then((text) => text.includes("9 of 120")), false);
  await page.selectOption("#given select", "reviewer");
  assert.match(await settled(page), /^hold .*signed nothing/);
  await pick(page, EXAMPLE);
  assert.match(await settled(page), /^valid /);
});

test("a key that cannot be used stops the check", async () => {
  const page = await openPage(browser);
  await pick(page, EXAMPLE, written("ssh.pub", "ssh-rsa AAAA made-up\n"));
  assert.match(await settled(page), /^not checked ssh\.pub is not/);
  await pick(page, EXAMPLE, KEY, written("notes.txt", "Hello."));
  assert.match(await settled(page), /^not checked Give one packet at a time/);
});

test("past a limit, it names the limit and the command", async () => {
  const file = written("large.zip", "PK");
  truncateSync(file, 2 ** 30 + 1);
  const page = await openPage(browser);
  await pick(page, file, KEY);
  assert.match(await settled(page), /^not checked .*file_bytes.*mjgd validate PACKET --key FILE/);
});

test("a packet's text stays text, and fits a phone", async () => {
  const markup = `<img src=x onerror="document.title='run'"></script>\u202e${"w".repeat(150)}`;
  const file = edited("markup.json", (disclosure) => {
    disclosure.identity = { title: markup, publisher: markup };
    disclosure.guards[0].name = markup;
    disclosure.omissions = { "/operations": markup };
  });
  const page = await openPage(browser, 320);
  await pick(page, file);
  assert.match(await settled(page), /^valid /);
  assert.ok((await page.innerText("#result h2")).startsWith(markup.replace("\u202e", "\\u202e")));
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320);
});

test("neither the page nor its worker can make a request", async () => {
  let requests = 0;
  const server = createServer((_, response) => response.end(`${++requests}`));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(null)));
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  /** @param {string} url */
  const reaches = (url) =>
    fetch(url, { mode: "no-cors" }).then(
      () => true,
      () => false,
    );
  const url = `http://127.0.0.1:${port}/`;
  const page = await browser.newPage();
  await page.goto(`file://${written("open.html", "A page with no policy.")}`);
  const control = await page.evaluate(reaches, url);
  const [worker] = await Promise.all([page.waitForEvent("worker"), page.goto(PAGE)]);
  const reached = [await page.evaluate(reaches, url), await worker.evaluate(reaches, url)];
  server.closeAllConnections();
  server.close();
  assert.deepEqual([control, ...reached, requests], [true, false, false, 1]);
});
