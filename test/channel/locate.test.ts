import { join } from "node:path";
import { expect, test } from "vitest";
import { findChannelDirectory } from "../../src/channel/locate.ts";
import { scratch, writeFiles } from "../rig/scratch.ts";

test.each([
  ["the nearest channel above is found", ["channel.toml", "a/channel.toml", "a/b/x"], "a/b", "a"],
  ["a channel in .remit is found", [".remit/channel.toml", "src/x"], "src", ".remit"],
  ["the root's manifest comes before .remit", ["channel.toml", ".remit/channel.toml"], "", ""],
  ["the search ends at a repository's root", ["channel.toml", "a/.git/HEAD", "a/b/x"], "a/b", null],
  ["the search ends at a linked work tree's root", ["channel.toml", "a/.git"], "a", null],
  ["a folder that does not exist has no channel", ["channel.toml"], "typo", null],
])("%s", (_, files, start, found) => {
  const root = scratch();
  writeFiles(root, Object.fromEntries(files.map((file) => [file, ""])));
  expect(findChannelDirectory(join(root, start))).toBe(found === null ? null : join(root, found));
});
