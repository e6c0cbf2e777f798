import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { output, refused } from "../programs.ts";

/** Leaves every signature to `ssh-keygen -Y verify`. */
export class Signatures {
  private readonly signers: string;

  constructor(
    private readonly scratch: string,
    keys: Map<string, string>,
  ) {
    this.signers = join(scratch, "signers");
    writeFileSync(this.signers, [...keys].map(([id, key]) => `${id} ${key}\n`).join(""));
  }

  async verify(signer: string, namespace: string, input: string, signature: string): Promise<boolean> {
    const file = join(this.scratch, `${randomUUID()}.sig`);
    const armoured = `-----BEGIN SSH SIGNATURE-----\n${signature}\n-----END SSH SIGNATURE-----\n`;
    writeFileSync(file, signature.startsWith("-----") ? signature : armoured);
    const args = ["-Y", "verify", "-f", this.signers, "-I", signer, "-n", namespace, "-s", file];
    return (await output("ssh-keygen", args, { cwd: this.scratch, input }).catch(refused)) !== null;
  }
}

/** The bytes that are signed: these keys of a file, in this order, as compact JSON. */
export function statement(file: object, keys: string): string {
  const values = new Map(Object.entries(file));
  return JSON.stringify(Object.fromEntries(keys.split(" ").map((key) => [key, values.get(key)])));
}
