import type { Environment } from "../../machine/host.ts";

/** Where the story is played. The story asks nothing else of its surroundings, so any forge will do. */
export interface Stage {
  /** An empty folder, or a clone of an empty repository. */
  directory: string;
  /** All that the commands see. It names nobody and holds no key. */
  env: Environment;
  /** Dana's private key, which must sign unattended. */
  keyFile: string;
  /** The command that starts Remit, for the agents that `run` launches. */
  program: string[];
  /** What `remit init` needs to be told of the forge. */
  forgeFlags: string[];
  /** Takes a commit that was made with plain git to where the others see it, if that is not here. */
  publish?(): void;
  now(): Date;
}
