import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import license from "rollup-plugin-license";
import { defineConfig, type Rolldown, type UserConfig } from "tsdown";

/** `import text from "./page.md?raw"`, as Vitest reads it. */
const rawText: Rolldown.Plugin = {
  name: "raw-text",
  resolveId: (id, importer) => (id.endsWith("?raw") && importer ? resolve(dirname(importer), id) : null),
  load: (id) =>
    id.endsWith("?raw") ? { code: readFileSync(id.slice(0, -4), "utf8"), moduleType: "text" } : null,
};

/** A module that the first file shared with a chunk would be one more file for every command to load. */
const ownCopy: Rolldown.Plugin = {
  name: "own-copy",
  resolveId: (id, importer) =>
    importer?.endsWith("compile-cache.ts") && id.startsWith(".")
      ? `${resolve(dirname(importer), id)}?own`
      : null,
  load: (id) =>
    id.endsWith("?own") ? { code: readFileSync(id.slice(0, -4), "utf8"), moduleType: "ts" } : null,
};

const DRIVER = "@photostructure/sqlite";

/** Node takes a quarter of a bare start to find and compile the driver's script. So only its addon stays outside. */
const bundledDriver: Rolldown.Plugin = {
  name: "bundled-driver",
  transform(code, id) {
    if (!id.replaceAll("\\", "/").includes(`${DRIVER}/dist/`)) return null;
    const ownFolder = 'join(_dirname(), "..")';
    if (!code.includes(ownFolder)) this.error(`${DRIVER} no longer finds its addon by ${ownFolder}.`);
    const importing = `import { installedAt } from ${JSON.stringify(resolve("src/cli/installed.ts"))};`;
    return importing + code.replace(ownFolder, `installedAt("${DRIVER}")`);
  },
};

/** The library shares the program's chunks, so its ES module only names what their entry exports. */
const libraryModule: Rolldown.Plugin = {
  name: "library-module",
  generateBundle(_, bundle) {
    const { exports } = bundle["library.cjs"] as Rolldown.OutputChunk;
    const source = `import library from "./library.cjs";\nexport const { ${exports.join(", ")} } = library;\n`;
    this.emitFile({ type: "asset", fileName: "index.js", source });
  },
};

/** The bundler has every entry require its helpers. This one uses none, and would load them without the cache. */
const bareEntry: Rolldown.Plugin = {
  name: "bare-entry",
  generateBundle(_, bundle) {
    const entry = bundle["remit.cjs"] as Rolldown.OutputChunk;
    entry.code = entry.code.replace(/^require\(`\.\/chunk-[\w-]+\.cjs`\);/m, "");
  },
};

const program: UserConfig = {
  entry: { remit: "src/cli/bin.ts", start: "src/cli/start.ts", library: "src/index.ts" },
  // Agents start Remit at every step, and Node 20 starts CommonJS sooner than it starts ES modules.
  format: "cjs",
  target: "node20",
  minify: true,
  // A chunk that `bin.ts` loads has no `import()`.
  outputOptions: { dynamicImportInCjs: false },
  dts: false,
  logLevel: "warn",
  checks: { legacyCjs: false, pluginTimings: false },
  // Its other build loads its parts by a `require` that a bundler cannot follow.
  alias: { "jsonc-parser": resolve("node_modules/jsonc-parser/lib/esm/main.js") },
  deps: { onlyBundle: false, alwaysBundle: [DRIVER] },
  plugins: [
    rawText,
    ownCopy,
    bundledDriver,
    libraryModule,
    bareEntry,
    license({ thirdParty: { output: "dist/THIRD-PARTY-LICENSES.txt" } }),
  ],
};

const page: UserConfig = {
  entry: { app: "src/console/browser/app.tsx" },
  tsconfig: "src/console/browser/tsconfig.json",
  outDir: "dist/console",
  copy: "src/console/browser/static/*",
  platform: "browser",
  target: "es2022",
  minify: true,
  dts: false,
  logLevel: "warn",
  checks: { pluginTimings: false },
  deps: { onlyBundle: false },
  plugins: [license({ thirdParty: { output: "dist/console/THIRD-PARTY-LICENSES.txt" } })],
};

const SANDBOX = "node_modules/@anthropic-ai/sandbox-runtime";

/** The sandbox library looks for its helpers in `vendor/`, beside whatever it is bundled into. */
const warden: UserConfig = {
  entry: { warden: "src/sandbox/warden.ts" },
  outDir: "dist/sandbox",
  copy: [
    { from: `${SANDBOX}/vendor/seccomp/x64/apply-seccomp`, to: "dist/sandbox/vendor/seccomp/x64" },
    { from: `${SANDBOX}/vendor/seccomp/arm64/apply-seccomp`, to: "dist/sandbox/vendor/seccomp/arm64" },
    { from: `${SANDBOX}/vendor/java-proxy-agent/*.jar`, to: "dist/sandbox/vendor/java-proxy-agent" },
  ],
  target: "node20",
  minify: true,
  dts: false,
  logLevel: "warn",
  checks: { pluginTimings: false },
  // That is for Windows alone.
  deps: { onlyBundle: false, neverBundle: [/^@microsoft\/mxc-sdk/] },
  plugins: [license({ thirdParty: { output: "dist/sandbox/THIRD-PARTY-LICENSES.txt" } })],
};

export default defineConfig([program, page, warden]);
