// @module-tag long
import { testExchangeOn } from "../relay/post-office.ts";
import { hostOnGitea } from "../rig/gitea.ts";

testExchangeOn("Gitea", hostOnGitea, Number(process.env.LETTERS ?? 12));
