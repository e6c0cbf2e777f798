import { existsSync } from "node:fs";
import { join } from "node:path";

/** The folder of a package that is installed with the bundle. `require.resolve` would first load Node's ESM resolver. */
export function installedAt(name: string): string {
  const folder = module.paths.map((modules) => join(modules, name)).find((each) => existsSync(each));
  if (folder) return folder;
  throw new Error(`The package ${name} is missing. Install Remit again.`);
}
