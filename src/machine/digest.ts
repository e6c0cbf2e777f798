import { createHash, randomBytes } from "node:crypto";

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

export function nonce(): string {
  return randomBytes(12).toString("hex");
}
