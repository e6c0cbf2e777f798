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
 * The first find of each of secretlint's recommended scanners. They are run without its engine, which
 * doubles the cost, keeps a profile of every call for the life of the process, and obeys
 * `secretlint-disable` comments in the text.
 */
async function credentialsIn(content: string): Promise<Credential[]> {
  const found = new Map<string, number>();
  // Scanners read no more of a source than this. One that did would throw, and nothing would be sent.
  const source = { content, contentType: "text", ext: ".md", filePath: "text.md" } as SecretLintSourceCode;
  for (const { meta, create } of rules.filter(({ meta }) => meta.type === "scanner")) {
    const kind = meta.id.replace("@secretlint/secretlint-rule-", "");
    const context: SecretLintRuleContext = {
      sharedOptions: {},
      // A scanner's own message quotes the secret.
      createTranslator: () => () => ({ message: kind, messageId: kind, data: undefined }),
      report: ({ range: [start] }) => found.set(kind, found.get(kind) ?? start),
      ignore: () => {},
    };
    await create(context, {}).file?.(source);
  }
  return [...found].map(([kind, start]) => ({ kind, line: content.slice(0, start).split("\n").length }));
}
