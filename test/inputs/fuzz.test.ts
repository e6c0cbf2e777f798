import { createContext, Script } from "node:vm";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { callIn, exactText } from "../../src/authority/answers/exact.ts";
import { challengeFor, describeKey, passkeyFrom, signatureFrom } from "../../src/authority/keys/passkey.ts";
import { fields, signerOf, Wire, withoutArmour } from "../../src/authority/keys/sshsig.ts";
import { parsePublicKey } from "../../src/channel/manifest/public-key.ts";
import { RemitError } from "../../src/machine/errors.ts";
import { holdsQuote } from "../../src/trust/evidence/matching.ts";
import { makePasskey } from "../console/passkey.ts";
import { makeKey } from "../rig/channel.ts";
import { scratch } from "../rig/scratch.ts";
import { sshSign } from "../rig/seals.ts";
import { DEEP, RUNS, withOddValue } from "./odd-values.ts";
import { flood, MARKS, PARSERS } from "./parsers.ts";

const RUNS_A_FLOOD = 500;
const MIB = 1024 * 1024;
const DEADLINE_MS = 30_000;
const [READING, CONTEXT] = [new Script("read(text)"), createContext()];

const holds = (property, numRuns = RUNS) => fc.assert(property, { seed: 11, numRuns });

/** Reading ends with a result or with an error that Remit means. One that does not end is cut off. */
function survives(read, text) {
  try {
    READING.runInContext(Object.assign(CONTEXT, { read, text }), { timeout: DEADLINE_MS });
  } catch (error) {
    if (!(error instanceof RemitError)) throw error;
  }
}

const spliced = (text, [at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut);

describe.each(Object.entries(PARSERS))("the %s reader", { timeout: 0 }, (_, [limit, sample, read]) => {
  const [place, mark] = [fc.noBias(fc.nat(sample.length)), fc.constantFrom(...MARKS)];

  test("takes any edit of a sound one", () => {
    read(sample);
    const added = fc.oneof(
      fc.string({ unit: mark, maxLength: 4 }),
      fc.string({ unit: "binary", maxLength: 4 }),
      fc.tuple(place, place).map((ends) => sample.slice(...ends)),
    );
    const edits = fc.array(fc.tuple(place, fc.nat(12), added), { minLength: 1, maxLength: 5 });
    holds(fc.property(edits, (all) => survives(read, all.reduce(spliced, sample))));
  });

  if (sample.startsWith("{"))
    test("takes any value in the place of another", () => {
      holds(fc.property(withOddValue(sample), (text) => survives(read, text)));
    });

  if (RUNS < RUNS_A_FLOOD) return;
  test("takes a flood of any mark, anywhere", () => {
    const room = Math.min(limit, MIB) - sample.length;
    const floods = fc.noShrink(fc.tuple(place, mark));
    const property = fc.property(floods, ([at, it]) =>
      survives(read, spliced(sample, [at, 0, flood(it, room)])),
    );
    holds(property, Math.floor(RUNS / RUNS_A_FLOOD));
  });
});

// At this size, work that grows with the square of the length cannot end before the deadline.
test.each([
  ["commitment", "", "\n"],
  ["citations", "https://a.test/", "."],
  ["citations", "", "“"],
  ["citations", "", "]("],
  ["citations", "", "#% "],
  ["quote", "a", " \n"],
  ["relations", "Blocked by:", "\n- a% b c d e f g h i j k l m n o p q r s t u v w x y z"],
  ["relations", "", "<br>Blocked by #1"],
  ["page", "<style>@media ", " ", "a{p{color:red}}</style>"],
  ["page", "<style>", "a,", "a{color:red}</style>"],
  ["page", "<style>", "a{", `${"b{color:red}".repeat(50_000)}</style>`],
  ["ruling", "---\n", "? ", "\n---\n"],
  ["jurisdictions", "", "k%: v\n"],
  ["patch of files", "", "\n"],
  ["patch of files", "", "\u2028"],
  ["error log", "", '"codex.tool_result" call_id=a '],
  ["error log", "", "error="],
  ["makefile", "", "$(shell "],
  ["makefile", "test: t2\n", "t%: t%0 t%1 t%2 t%3 t%4 t%5 t%6 t%7 t%8 t%9\n"],
  ["makefile", "A = ", "$(A)", "\ntest: $(A)"],
  ["line of shell", "git push -", "f", "!"],
  ["line of shell", "sh -", "c", "!"],
  ["line of shell", "", "cd abcdefghijklmnopqrstuvwxyz;"],
  ["line of shell", "rm ", `${"a/".repeat(2000)} `],
])("the %s reader comes to the end of %j and a flood (%#)", (name, before, mark, after = "a") => {
  expect(() => survives(PARSERS[name][2], before + flood(mark, 0.9 * MIB) + after)).not.toThrow();
});

test.each([
  ["quote", "", ">"],
  ["shell script", "", "sh "],
  ["ruling", "---\n", "? ", "\nid: a\n---\n"],
])("the %s reader takes %j and %j nested thousands deep", (name, before, mark, after = "a") => {
  expect(() => survives(PARSERS[name][2], before + flood(mark, 16_000) + after)).not.toThrow();
});

test("arguments that are nested thousands deep are refused, and are no call in a question", () => {
  const text = `{"to":${DEEP}}`;
  expect(() => PARSERS["effect's arguments"][2](text)).toThrow(RemitError);
  expect(callIn(exactText({}).replace("{}", text))).toBeNull();
});

test("Codex's log names the command that its sandbox denied, and what the hook refused", () => {
  const [, sample, read] = PARSERS["error log"];
  expect(read(sample).flat()).toEqual(["d", "g"]);
});

test.each([
  ["/bin/bash -c 'sleep 1; touch /a'", "touch: /a: Read-only file system", 1, ["sleep 1; touch /a"]],
  [`/bin/zsh -lc "echo 'a' \\"b\\" >"'$C'`, "zsh: operation not permitted", 1, [`echo 'a' "b" >$C`]],
  ["/bin/bash -c 'cat notes'", "Read-only file system", 0, []],
  ["/bin/bash -c 'npm test'", "1 failed", 1, []],
])(
  "Codex's events tell whether %s was denied too late for its log",
  (command, aggregated_output, exit_code, refused) => {
    const item = { type: "command_execution", command, aggregated_output, exit_code };
    expect(PARSERS["codex report"][2](JSON.stringify({ type: "item.completed", item }))).toEqual(refused);
  },
);

test("a file's name in a patch ends only at a line feed", () => {
  const { files } = PARSERS["patch of files"][2]("*** Add File: a\u2028/../channel.toml\r\n+b");
  expect(files).toEqual(["a\u2028/../channel.toml"]);
});

test("a long quote that a source holds at every offset, but inside a word, is not found", () => {
  const read = (source) => expect(holdsQuote(source, "a".repeat(60_000))).toBe(false);
  survives(read, "a".repeat(5 * MIB));
});

describe("signatures", { timeout: 0 }, () => {
  const bytes = (maxLength) => fc.uint8Array({ maxLength }).map((it) => Buffer.from(it));
  const damage = fc.tuple(
    fc.noBias(fc.nat(900)),
    fc.nat(8),
    fc.oneof(bytes(8), fc.constant(Buffer.alloc(4, 0xff))),
  );
  const damaged = (sound, [place, cut, added]) => {
    const at = place % sound.length;
    return Buffer.concat([sound.subarray(0, at), added, sound.subarray(at + cut)]);
  };
  const passkey = makePasskey();
  const key = passkeyFrom(passkey.spki, "localhost");
  const assertion = passkey.assert(challengeFor("remit-seal", "text"), "http://localhost");
  const signed = (parts) => signatureFrom(key, "remit-seal", "http://localhost", parts);

  test("fields read back as they were written, and no cut of them reads whole", () => {
    const read = (all, count) => {
      const wire = new Wire(all);
      return [Array.from({ length: count }, () => wire.field()), wire.ended];
    };
    holds(
      fc.property(fc.array(bytes(20), { minLength: 1 }), fc.nat(), (values, cut) => {
        const all = fields(...values);
        expect(read(all, values.length)).toEqual([values, true]);
        expect(() => read(all.subarray(0, cut % all.length), values.length)).toThrow("cut short");
      }),
    );
  });

  test.each(["ed25519", "ecdsa", "rsa", "passkey"])(
    "no edit makes one by %s throw, or sign other text",
    (type) => {
      const bits = type === "rsa" ? ["-b", "2048"] : [];
      const made =
        type === "passkey"
          ? signed(assertion)
          : sshSign(makeKey(scratch(), "a", "-t", type, ...bits), "remit-seal", "text");
      expect(signerOf(made, "remit-seal", "text")).not.toBeNull();
      const sound = Buffer.from(withoutArmour(made), "base64");
      holds(
        fc.property(fc.array(damage, { minLength: 1, maxLength: 3 }), (all) => {
          expect(signerOf(all.reduce(damaged, sound).toString("base64"), "remit-seal", "other")).toBeNull();
        }),
      );
    },
  );

  test("no change to what a browser says that its passkey signed is believed", () => {
    holds(
      fc.property(fc.constantFrom("authenticatorData", "clientData"), damage, (part, edit) => {
        // The site's hash is not taken from the browser, but worked out from the key.
        const from = part === "clientData" ? 0 : 32;
        const [start, rest] = [assertion[part].subarray(0, from), assertion[part].subarray(from)];
        const changed = damaged(rest, edit);
        const signature = signed({ ...assertion, [part]: Buffer.concat([start, changed]) });
        expect(signerOf(signature, "remit-seal", "text")).toBe(changed.equals(rest) ? key : null);
      }),
    );
  });

  test("any bytes in place of a passkey's signature sign nothing", () => {
    holds(
      fc.property(
        bytes(80),
        (signature) => signerOf(signed({ ...assertion, signature }), "remit-seal", "text") === null,
      ),
    );
  });

  test("a damaged passkey is refused, or can be listed and described", () => {
    const [type, base64] = key.split(" ");
    holds(
      fc.property(damage, (edit) => {
        survives((spki) => passkeyFrom(spki, "localhost"), damaged(passkey.spki, edit));
        const listed = parsePublicKey(
          `${type} ${damaged(Buffer.from(base64, "base64"), edit).toString("base64")}`,
        );
        if (listed) expect(describeKey(listed)).toMatch(/^SHA256:/);
      }),
    );
  });
});
