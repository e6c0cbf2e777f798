import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import { Refused } from "../machine/errors.ts";

export interface Credential {
  kind: string;
  line: number;
}

/** Refuses text that holds a credential. The refusal says where, and never repeats it. */
export async function refuseCredentials(text: string): Promise<void> {
  const credentials = await credentialsIn(text);
  if (credentials.length === 0) return;
  const places = credentials.map(({ kind, line }) => `${kind} on line ${line}`).join(", ");
  throw new Refused(
    "credential",
    `The text seems to hold a credential: ${places}. A channel keeps its history for good, ` +
      "so take it out and say where it is stored instead.",
    { credentials },
  );
}

/**
 * The first find of each of secretlint's recommended rules. They are run without its engine, which
 * doubles the cost and keeps a profile of every call for the life of the process.
 */
async function credentialsIn(content: string): Promise<Credential[]> {
  const found = new Map<string, number>();
  // The rules read no more of a source than this. One that did would throw, and nothing would be sent.
  const source = { content, contentType: "text", ext: ".md", filePath: "text.md" } as SecretLintSourceCode;
  for (const { meta, create } of rules) {
    const kind = meta.id.replace("@secretlint/secretlint-rule-", "");
    // This one obeys `secretlint-disable` in the text, and the writer has no say here.
    if (kind === "filter-comments") continue;
    const context: SecretLintRuleContext = {
      sharedOptions: {},
      // A rule's own message quotes the secret.
      createTranslator: () => (id) => ({ message: "", messageId: String(id), data: undefined }),
      report: ({ message, range: [start] }) => {
        if (message.messageId !== "AWSAccountID" && !found.has(kind)) found.set(kind, start);
      },
      ignore: () => {},
    };
    // An AWS secret has no shape of its own, but the key's id, which travels with it, does.
    await create(context, { enableIDScanRule: true }).file?.(source);
  }
  return [...found].map(([kind, start]) => ({ kind, line: content.slice(0, start).split("\n").length }));
}
