/**
 * A failure that Remit expected. `code` is stable, for scripts; `message` names the cause and the
 * next step, for people; `details` joins the JSON output.
 */
export abstract class RemitError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly details: Record<string, unknown> = {},
  ) {
    super(message);
  }
}

/** A rule says no, or authority cannot be verified. */
export class Refused extends RemitError {}

/** Wrong usage, or a channel or input file that cannot be used. */
export class Unusable extends RemitError {}

/** Nothing is wrong, but what was asked for has not happened yet. */
export class NotYet extends RemitError {}

/** The forge or the git remote failed. The same call is safe to repeat. */
export class ForgeFailure extends RemitError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The forge as a whole has failed, as opposed to refusing one request. */
export function isOutage(error: unknown): boolean {
  return error instanceof ForgeFailure && error.code !== "forge-refused";
}
