import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import license from "rollup-plugin-license";
import { defineConfig, type Rolldown } from "tsdown";

/** `import text from "./page.md?raw"`, as Vitest reads it. */
const rawText: Rolldown.Plugin = {
  name: "raw-text",
  resolveId: (id, importer) => (id.endsWith("?raw") && importer ? resolve(dirname(importer), id) : null),
  load: (id) =>
    id.endsWith("?raw") ? { code: readFileSync(id.slice(0, -4), "utf8"), moduleType: "text" } : null,
};

export default defineConfig({
  entry: { remit: "src/cli/bin.ts" },
  // Agents start Remit at every step, and Node 20 starts CommonJS sooner than it starts ES modules.
  format: "cjs",
  target: "node20",
  // Compiling the bundle is a tenth of a short run.
  minify: true,
  dts: false,
  logLevel: "warn",
  checks: { legacyCjs: false, pluginTimings: false },
  // Its other build loads its parts by a `require` that a bundler cannot follow.
  alias: { "jsonc-parser": resolve("node_modules/jsonc-parser/lib/esm/main.js") },
  deps: { onlyBundle: false },
  plugins: [rawText, license({ thirdParty: { output: "dist/THIRD-PARTY-LICENSES.txt" } })],
});
