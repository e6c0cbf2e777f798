import { signingApprover } from "../../authority/approver.ts";
import { readKeyFile } from "../../authority/key-file.ts";
import { type KeyChange, manifestWithKeys } from "../../authority/keys.ts";
import { fingerprint } from "../../authority/sshsig.ts";
import { MANIFEST } from "../../channel/manifest.ts";
import { parsePublicKey } from "../../channel/public-key.ts";
import { approve } from "../../messages/approving.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";
import { confirmation, sealingResult } from "../signing.ts";

export function define(program: Program, session: Session): void {
  const keyIn = (written: string): string =>
    written.startsWith("SHA256:")
      ? written
      : (parsePublicKey(written) ?? readKeyFile(session.host, written).publicKey);

  async function sealKeys(
    owner: string | undefined,
    change: Omit<KeyChange, "owner">,
    yes?: boolean,
  ): Promise<void> {
    const channel = await session.channel();
    const text = manifestWithKeys(channel, {
      ...change,
      owner: owner ?? signingApprover(channel, session.as).id,
    });
    const request = { as: session.as, edits: new Map([[MANIFEST, text]]), cosign: "none" as const };
    session.present(sealingResult(await approve(channel, request, confirmation(session, channel, yes))));
  }

  const key = program.command("key").description("list, add or revoke the keys in the manifest");

  key
    .command("list", { isDefault: true })
    .description("list the keys in force")
    .action(async () => {
      const keys = (await session.channel()).manifest.participants.flatMap(({ id, keys, recoveryKeys }) =>
        [...keys, ...recoveryKeys].map((key) => ({
          participant: id,
          fingerprint: fingerprint(key),
          recovery: recoveryKeys.includes(key),
          key,
        })),
      );
      const lines = keys.map(
        (each) => `${each.participant}  ${each.fingerprint}${each.recovery ? "  recovery" : ""}`,
      );
      session.present({ json: { keys }, text: keys.length > 0 ? lines : "The manifest lists no key." });
    });

  key
    .command("add")
    .description("list a key and seal the change; in a channel with no seal, this makes the first")
    .argument("<key>", "a key file, or a public key")
    .option("--for <id>", "whose key it is (default: the approver who signs)")
    .option("--recovery", "a spare, which can only replace its owner's keys")
    .option("--yes", "sign without asking")
    .action((written, options) =>
      sealKeys(options.for, { add: keyIn(written), recovery: options.recovery }, options.yes),
    );

  key
    .command("revoke")
    .description("remove a key and seal the change")
    .argument("<key>", "a key file, a public key, or a fingerprint")
    .option("--for <id>", "whose key it is (default: the approver who signs)")
    .option("--replace-with <key>", "add this key in the same seal")
    .option("--yes", "sign without asking")
    .action((written, options) =>
      sealKeys(
        options.for,
        { revoke: keyIn(written), add: options.replaceWith && keyIn(options.replaceWith) },
        options.yes,
      ),
    );
}
