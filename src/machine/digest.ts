import { createHash, randomBytes, timingSafeEqual } from "node:crypto";

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

export function nonce(): string {
  return randomBytes(12).toString("hex");
}

/** Takes as long wherever they differ. */
export function sameSecret(given: string, wanted: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(wanted)));
}
