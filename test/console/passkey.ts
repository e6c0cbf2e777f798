import { createHash, generateKeyPairSync, sign } from "node:crypto";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest();

export const [PRESENT, VERIFIED] = [0x01, 0x04];

/** An authenticator and its browser, as section 6.3.3 of WebAuthn has them. */
export function makePasskey(site = "localhost") {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return {
    spki: publicKey.export({ format: "der", type: "spki" }),
    privateKey,
    assert(challenge, origin, { flags = PRESENT | VERIFIED, ...more } = {}) {
      const authenticatorData = Buffer.concat([sha256(site), Buffer.of(flags, 0, 0, 0, 0)]);
      const said = {
        type: "webauthn.get",
        challenge: challenge.toString("base64url"),
        origin,
        crossOrigin: false,
      };
      const clientData = Buffer.from(JSON.stringify({ ...said, ...more }));
      const signature = sign("sha256", Buffer.concat([authenticatorData, sha256(clientData)]), privateKey);
      return { authenticatorData, clientData, signature };
    },
  };
}
