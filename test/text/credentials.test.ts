import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { Refused } from "../../src/machine/errors.ts";
import { refuseCredentials } from "../../src/text/credentials.ts";

// Put together here, so that no scanner finds one in the repository.
const filler = (length) => "q7Xw2Lk9Zr".repeat(10).slice(0, length);
const CREDENTIALS = {
  github: ["ghp", filler(36)].join("_"),
  npm: ["npm", filler(36)].join("_"),
  slack: ["xoxb", "1", filler(12), filler(24)].join("-"),
  aws: `${["AWS", "SECRET", "ACCESS", "KEY"].join("_")}=${filler(40)}`,
  basicauth: ["https://deploy", `${filler(14)}@host.example.org`].join(":"),
  "database-connection-string": ["postgres://app", `${filler(14)}@db.example.org/app`].join(":"),
  privatekey: generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({
    type: "pkcs8",
    format: "pem",
  }),
};

test.each(Object.entries(CREDENTIALS))(
  "a credential is refused by kind and line, unechoed: %s",
  async (kind, secret) => {
    const error = await Promise.resolve(`Here it is.\n\n${secret}\n`)
      .then(refuseCredentials)
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(Refused);
    expect(error.code).toBe("credential");
    expect(error.message).toContain(`${kind} on line 3`);
    expect(error.message + JSON.stringify(error.details)).not.toMatch(/q7Xw|MIG/);
  },
);

test("an AWS key's id is refused, but an account's number is not", () => {
  expect(() => refuseCredentials(["AK", "IA", filler(16).toUpperCase()].join(""))).toThrow("aws on line 1");
  expect(() => refuseCredentials(`account_id = ${"4071".repeat(3)}`)).not.toThrow();
});

test("a comment in the text cannot switch the check off", () => {
  for (const comment of ["<!-- secretlint-disable -->", "// secretlint-disable-next-line"]) {
    expect(() => refuseCredentials(`${comment}\n${CREDENTIALS.github}`)).toThrow("github on line 2");
  }
});

test("hashes, public keys and the names of secrets may be sent", () => {
  const key = generateKeyPairSync("ed25519").publicKey.export({ type: "spki", format: "pem" });
  const text = `Commit ${"4c1e9a2b".repeat(5)} reads $GITHUB_TOKEN. See https://example.org:8443/a@b\n${key}`;
  expect(() => refuseCredentials(text)).not.toThrow();
});
