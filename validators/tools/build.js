// Writes dist/check.html: the page, its worker, the solver and the schemas in one file.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { deflateRawSync } from "node:zlib";
import standalone from "ajv/dist/standalone/index.js";
import { build } from "esbuild";
import { groupBy, LATEST, mapOf, VERSIONS } from "../src/common.js";
import { published, QUICK, schemaAt, strictAjv } from "../src/node/platform.js";
import { listOf } from "../src/text.js";

const FOLDER = fileURLToPath(new URL("..", import.meta.url));
const MOST_BYTES = 6_000_000;
const SCHEMAS = [
  "single-file",
  ...VERSIONS.flatMap((v) => ["disclosure", "protocol"].map((n) => `schema/${v}/${n}.schema.json`)),
];
const TEXTS = [
  "spec/findings.md",
  "spec/limits.md",
  ...SCHEMAS.filter((path) => path.startsWith(`schema/${LATEST}/`)),
  ...readdirSync(join(FOLDER, `../schema/${LATEST}/tensors`)).map(
    (name) => `schema/${LATEST}/tensors/${name}`,
  ),
];

/** @param {string[]} steps */
const read = (...steps) => readFileSync(join(FOLDER, ...steps));
/** @param {Record<string, unknown>} values */
const moduleOf = (values) =>
  Object.entries(values)
    .map(([name, value]) => `export const ${name} = ${JSON.stringify(value)};`)
    .join("\n");

/** The modules that page/built.d.ts declares, and one for each compiled schema. */
function workerModules() {
  const wasm = read("node_modules/highs/build/highs.wasm");
  const checks = SCHEMAS.map((path) => `"${path}": () => require("built:${path}")`);
  const texts = moduleOf({ texts: mapOf(TEXTS, published) });
  const compiled = mapOf(SCHEMAS, (path) => {
    const ajv = strictAjv({ ...QUICK, code: { source: true } });
    return standalone.default(ajv, ajv.compile(schemaAt(path)));
  });
  return {
    ...compiled,
    published: `${texts}\nexport const checks = { ${checks} };`,
    solver: moduleOf({ deflated: deflateRawSync(wasm).toString("base64"), size: wasm.length }),
  };
}

/** @param {string} entry @param {Record<string, string>} modules */
async function bundle(entry, modules = {}) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: FOLDER,
    entryPoints: [entry],
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
    legalComments: "none",
    target: "es2022",
    // HiGHS imports these only when it runs under Node.
    external: ["node:*"],
    define: { "import.meta.url": '"about:blank"' },
    plugins: [
      {
        name: "built",
        setup(plugin) {
          plugin.onResolve({ filter: /^built:/ }, ({ path }) => ({
            path: path.slice(6),
            namespace: "built",
          }));
          plugin.onLoad({ filter: /./, namespace: "built" }, ({ path }) => ({
            contents: modules[path],
            resolveDir: FOLDER,
          }));
        },
      },
    ],
  });
  return { text: outputFiles[0].text, inputs: Object.keys(metafile.inputs) };
}

/** The licence of each bundled package, with those that share a text taken together.
 * @param {string[]} inputs */
function licencesOf(inputs) {
  const folders = inputs.flatMap(
    (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  const texts = groupBy(["..", ...new Set(folders.sort())], (folder) => {
    const files = readdirSync(join(FOLDER, folder)).filter((name) =>
      /^(licen[cs]e|notice)/i.test(name),
    );
    return files.map((name) => read(folder, name).toString().trim()).join("\n\n");
  });
  /** @param {string} folder */
  const nameOf = (folder) => (folder === ".." ? "mjgd" : folder.split("node_modules/").at(-1));
  return [...texts]
    .map(([text, shared]) => `== ${shared.map(nameOf).join(", ")}\n\n${text}`)
    .join("\n\n");
}

/** @param {string} text */
const allowed = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

const worker = await bundle("page/worker.js", workerModules());
const example = mapOf(readdirSync(join(FOLDER, "page/example")), (name) =>
  read("page/example", name).toString("base64"),
);
const main = await bundle("page/main.js", {
  page: moduleOf({ workerScript: worker.text, example }),
});
const { text: style } = await bundle("page/style.css");
// esbuild escapes `</script`. `<!--` can only be in a string or a pattern, where \x3C is `<`.
const script = main.text.replaceAll("<!--", "\\x3C!--");
const policy = [
  "default-src 'none'",
  `script-src ${allowed(script)} 'wasm-unsafe-eval'`,
  `style-src ${allowed(style)}`,
  "worker-src blob:",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");
const licences = licencesOf([...worker.inputs, ...main.inputs])
  .replaceAll("&", "&amp;")
  .replaceAll("<", "&lt;");
/** @type {Record<string, string>} */
const parts = { policy, style, script, licences, versions: listOf([...VERSIONS, "mjgd/v1"]) };
const page = read("page/index.html")
  .toString()
  .replace(/\{\{(\w+)\}\}/g, (_, name) => parts[name]);
const size = Buffer.byteLength(page);
if (size > MOST_BYTES) throw new Error(`The page has ${size} bytes, and may have ${MOST_BYTES}.`);
mkdirSync(join(FOLDER, "dist"), { recursive: true });
writeFileSync(join(FOLDER, "dist/check.html"), page);
console.log(`dist/check.html: ${size.toLocaleString("en")} bytes`);
