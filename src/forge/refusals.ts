import { ForgeFailure, Refused, Unusable } from "../machine/errors.ts";

// Every forge refuses in the same words, and under the same codes.

export function noSuchThread(number: number): Unusable {
  return new Unusable("no-such-thread", `There is no thread #${number}. Check the number.`);
}

export function noSuchPull(number: number): Unusable {
  return new Unusable("no-such-pull", `#${number} is not a pull request. Check the number.`);
}

export function pullExists(pull: number, head: string): Refused {
  const message = `Pull request #${pull} from ${head} is still open. Commit to that branch, or close it.`;
  return new Refused("pull-exists", message, { pull });
}

export function publicAndShared(name: string): Refused {
  return new Refused(
    "public-shared",
    `${name} is public and identity is "shared", so anyone could write as any participant. ` +
      'Make the repository private, or give each participant an account and approve identity = "distinct".',
  );
}

/** A forge then lists only pull requests, which would pass for a channel with no messages. */
export function issuesOff(): ForgeFailure {
  return new ForgeFailure(
    "issues-off",
    "The repository has issues switched off. Switch them on in its settings.",
  );
}
