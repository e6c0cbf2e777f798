import { expect, test } from "vitest";
import { request, TOML } from "../channel/message-cast.ts";
import { runRemit } from "../rig/cli.ts";
import { isolated, scratch, writeFiles } from "../rig/scratch.ts";

const TITLE = ["--title", "[request] Stock"];

/** Runs `check` in a folder that holds these files and is no git repository. */
function check(files, args, stdin = "") {
  const cwd = scratch();
  writeFiles(cwd, files);
  return runRemit(["check", ...args], { cwd, env: isolated(cwd), stdin });
}

const checkBody = (body, ...args) => check({ "channel.toml": TOML }, ["-", "--json", ...args], body);

test("a message that conforms passes, from a file or standard input", async () => {
  const run = await check({ ".remit/channel.toml": TOML, "m.md": request() }, ["m.md", ...TITLE]);
  expect(run).toMatchObject({ code: 0, stdout: expect.stringMatching(/^ok/), stderr: "" });
  expect(await checkBody(request(), "--type", "request")).toMatchObject({ code: 0, json: { errors: [] } });
});

test("every problem is reported at once", async () => {
  const { code, json } = await checkBody(request({ To: "Bob", Due: "soon", Why: null }), ...TITLE);
  expect(code).toBe(1);
  expect(json.errors).toEqual([/"Why"/, /"soon"/, /"Bob"/].map((cause) => expect.stringMatching(cause)));
});

test("with no manifest, names go unchecked and a notice says so", async () => {
  const run = await check({}, ["-", "--json", ...TITLE], request({ To: "Bob" }));
  expect(run).toMatchObject({ code: 0, json: { errors: [] } });
  expect(run.stderr).toContain("names were not checked");
});

test("the type must be stated, and stated alike", async () => {
  expect((await checkBody(request())).json.errors).toEqual([expect.stringContaining("those of a request")]);
  expect((await checkBody(request(), "--title", "[report] Stock", "--type", "request")).json.errors).toEqual([
    expect.stringContaining("title makes it a report"),
  ]);
});

test.each([
  ["from:dana, to:atlas,type:request,topic:stock,state:acked,prio:high", []],
  ["from:atlas,to:atlas,to:scout,type:request", ['calls for "from:dana"', 'calls for "to:atlas"']],
  ["from:dana,to:atlas,type:report,state:done,prio:low", ['calls for "type:request"', '"done"', '"low"']],
  ["", ["from:dana", "to:atlas", "type:request"]],
])("labels, when given, must agree with the body: %j", async (labels, causes) => {
  const { json } = await checkBody(request(), ...TITLE, "--labels", labels);
  expect(json.errors).toEqual(causes.map((cause) => expect.stringContaining(cause)));
});

test("with no manifest, labels are still counted", async () => {
  const { stdout } = await check({}, ["-", "--labels", "from:a,from:b,type:request"], request());
  expect(stdout).toMatch(/^error: .*exactly one from:.*\nerror: .*at least one to:.*\n$/);
});

test.each([
  ["a missing file", {}, [], "Cannot read m.md"],
  ["a file in UTF-16", { "m.md": Buffer.from(`\ufeff${request()}`, "utf16le") }, [], "Save it as UTF-8"],
  ["a broken manifest", { "m.md": request(), "channel.toml": "name = " }, [], "channel.toml"],
  ["an unknown type", { "m.md": request() }, ["--type", "memo"], "memo"],
])("input that cannot be used exits 2: %s", async (_, files, args, cause) => {
  expect(await check(files, ["m.md", ...args])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(cause),
  });
});
