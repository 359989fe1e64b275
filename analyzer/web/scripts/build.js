// Bundles src/ into dist/page.html, the template that the analyzer fills with a trace.
// With --check, fails if the checked-in file is stale.

import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));

/** @param {string} entry @returns {string} */
function bundle(entry) {
  const { outputFiles } = buildSync({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    minify: true,
    target: "es2022",
    write: false,
  });
  return outputFiles.map((file) => file.text.trim()).join("");
}

/** @param {string} text @returns {string} */
function hash(text) {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

const script = bundle("src/main.ts");
const style = bundle("src/style.css");
const policy = `default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}; img-src data:; base-uri 'none'; form-action 'none'`;
const page = readFileSync(`${root}src/page.html`, "utf8")
  .replace("<!--policy-->", () => `<meta http-equiv="Content-Security-Policy" content="${policy}" />`)
  .replace("<!--style-->", () => `<style>${style}</style>`)
  .replace("<!--script-->", () => `<script>${script}</script>`);

const output = `${root}dist/page.html`;
if (!process.argv.includes("--check")) {
  writeFileSync(output, page);
} else if (readFileSync(output, "utf8") !== page) {
  console.error("dist/page.html is stale: run `npm run build`");
  process.exitCode = 1;
}
