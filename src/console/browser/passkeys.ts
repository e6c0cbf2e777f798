const CREDENTIAL = "credential";
const ES256 = -7;

/** Makes a passkey for this host name, and returns its public key. */
export async function createPasskey(name: string): Promise<string> {
  if (!isSecureContext) throw new Error("Passkeys need an address that starts with https, or localhost.");
  const credential = (await navigator.credentials.create({
    publicKey: {
      rp: { name: "Remit" },
      // Under an id that was used before, the authenticator would overwrite that key.
      user: { id: randomBytes(), name, displayName: name },
      // Nothing is attested. The key counts only once a seal lists it.
      challenge: randomBytes(),
      pubKeyCredParams: [{ type: "public-key", alg: ES256 }],
      authenticatorSelection: { residentKey: "required", userVerification: "required" },
    },
  })) as PublicKeyCredential;
  localStorage.setItem(CREDENTIAL, credential.id);
  return encoded(
    (credential.response as AuthenticatorAttestationResponse).getPublicKey() ?? new ArrayBuffer(0),
  );
}

/** Unless any key will do, it is the one that was used last. */
export async function assertionFor(challenge: string, anyKey: boolean): Promise<object> {
  const last = anyKey ? null : localStorage.getItem(CREDENTIAL);
  const credential = (await navigator.credentials.get({
    publicKey: {
      challenge: decoded(challenge),
      userVerification: "required",
      allowCredentials: last === null ? [] : [{ type: "public-key", id: decoded(last) }],
    },
  })) as PublicKeyCredential;
  localStorage.setItem(CREDENTIAL, credential.id);
  const { authenticatorData, clientDataJSON, signature } =
    credential.response as AuthenticatorAssertionResponse;
  return {
    authenticatorData: encoded(authenticatorData),
    clientData: encoded(clientDataJSON),
    signature: encoded(signature),
  };
}

function randomBytes(): Uint8Array<ArrayBuffer> {
  return crypto.getRandomValues(new Uint8Array(16));
}

function encoded(bytes: ArrayBuffer): string {
  return btoa(String.fromCharCode(...new Uint8Array(bytes)));
}

function decoded(base64url: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(base64url.replaceAll("-", "+").replaceAll("_", "/")), (it) => it.charCodeAt(0));
}
