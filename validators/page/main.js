// The page: what the reader gives goes to a worker, and its reply is shown.
import { example, workerScript } from "built:page";
import { today } from "../src/common.js";
import { fromBase64 } from "../src/text.js";
import { byId, element, fill, inputById } from "./dom.js";
import { findingsSection } from "./findings.js";
import { showLimits } from "./limits.js";
import { dropped, nothingGiven, picked, withAdded } from "./picking.js";
import { summarySection } from "./summary.js";
import { banner, notChecked, standing, verdictBanner } from "./verdict.js";

const ROLES = { publisher: "the publisher's key", reviewer: "a reviewer's key" };
/** @type {Record<string, string>} */
const FLAGS = { publisher: "--key", reviewer: "--reviewer-key", identity: "--identity" };

const workerUrl = URL.createObjectURL(new Blob([workerScript], { type: "text/javascript" }));
const picker = inputById("picker");
let given = nothingGiven();
let worker = startWorker();
let isWorking = false;
/** @type {import("../src/summary/summary.js").Summary | undefined} */
let summary;

/** The command that checks the same. Its files are stand-ins, since a stranger chose their names. */
function command() {
  const flags = new Set(given.keys.map(({ role }) => ` ${FLAGS[role]} FILE`));
  return `mjgd validate PACKET${[...flags].join("")}`;
}

function startWorker() {
  const started = new Worker(workerUrl);
  started.onmessage = ({ data }) => show(data);
  started.onerror = (event) =>
    show({ problem: `This page failed in this browser: ${event.message}` });
  return started;
}

/** Takes down the last result, and ends any check that is still running. */
function reset() {
  if (isWorking) {
    worker.onmessage = null;
    worker.terminate();
    worker = startWorker();
  }
  setWorking(false);
  for (const id of ["status", "result", "findings", "step"]) fill(id);
  summary = undefined;
  showLimits(summary);
}

/** @param {boolean} working */
function setWorking(working) {
  isWorking = working;
  byId("working").hidden = !working;
}

/** @param {import("./worker.js").Reply} reply */
function show(reply) {
  if ("step" in reply) return fill("step", reply.step);
  setWorking(false);
  if ("problem" in reply) return fill("status", notChecked(reply.problem, command()));
  const { entry } = reply;
  const hasKeys = given.keys.some(({ role }) => role === "publisher");
  summary = entry.summary;
  fill("result", entry.verdict && standing(entry, hasKeys), summary && summarySection(summary));
  fill("findings", findingsSection(reply));
  showLimits(summary);
  fill("status", verdictBanner(entry, Boolean(given.packet?.isLoose), command()));
}

/** @param {import("./picking.js").Key} key */
function keyLine(key) {
  const options = Object.entries(ROLES).map(
    ([role, text]) => new Option(text, role, false, role === key.role),
  );
  const select = /** @type {HTMLSelectElement} */ (element("select", ...options));
  select.ariaLabel = `Whose key ${key.name} is`;
  select.onchange = () => {
    key.role = select.value;
    check();
  };
  const remove = element("button", "Remove");
  remove.ariaLabel = `Remove ${key.name}`;
  remove.onclick = () => {
    give({ ...given, keys: given.keys.filter((other) => other !== key) });
    picker.focus();
  };
  const role = key.role === "identity" ? " is an age identity" : element("span", " is", select);
  return element("li", element("b", key.name), role, remove);
}

function check() {
  reset();
  if (!given.packet) {
    if (given.keys.length || given.controlled)
      fill("status", banner("neutral", "waiting", "Now add the packet."));
    return;
  }
  const boxes = document.querySelectorAll("[name=require]:checked");
  const required = [...boxes].map((box) => /** @type {HTMLInputElement} */ (box).value);
  setWorking(true);
  fill("status", banner("neutral", "checking"));
  worker.postMessage({ ...given, asOf: inputById("as-of").value || today(), required });
}

/** @param {import("./picking.js").Given} now */
function give(now) {
  given = now;
  const { packet, keys, controlled } = given;
  fill(
    "given",
    packet && element("li", "Packet: ", element("b", packet.name)),
    ...keys.map(keyLine),
    controlled && element("li", "Files of controlled rows: ", element("b", `${controlled.length}`)),
  );
  byId("clear").hidden = !packet && !keys.length && !controlled;
  byId("invite").hidden = Boolean(packet);
  check();
}

/** Additions wait for each other, so that a key is never lost to the packet dropped before it. */
let adding = Promise.resolve();

/** @param {Promise<import("./picking.js").Picked[]>} reading */
function add(reading, isFresh = false) {
  reset();
  adding = adding.then(async () => {
    try {
      give(await withAdded(isFresh ? nothingGiven() : given, await reading));
    } catch (error) {
      give(nothingGiven());
      fill("status", notChecked(/** @type {Error} */ (error).message));
    }
  });
}

picker.onchange = () => {
  const files = picked(picker.files ?? []);
  picker.value = "";
  picker.webkitdirectory = false;
  if (files.length) add(Promise.resolve(files));
};
picker.oncancel = () => {
  picker.webkitdirectory = false;
};
byId("pick-folder").onclick = () => {
  picker.webkitdirectory = true;
  picker.click();
};
byId("example").onclick = () => {
  const files = Object.entries(example).map(([name, data]) => new File([fromBase64(data)], name));
  add(Promise.resolve(picked(files)), true);
};
byId("clear").onclick = () => {
  give(nothingGiven());
  picker.focus();
};
byId("options").onchange = check;
byId("limits").oninput = () => showLimits(summary);

document.ondragover = (event) => {
  event.preventDefault();
  byId("drop").classList.add("over");
};
document.ondragleave = () => byId("drop").classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  byId("drop").classList.remove("over");
  if (event.dataTransfer?.types.includes("Files")) add(dropped(event.dataTransfer));
};
