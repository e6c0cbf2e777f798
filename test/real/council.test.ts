import { testStoriesOn } from "../council/chamber.ts";
import { hostOnGitea } from "../rig/gitea.ts";

testStoriesOn("Gitea", hostOnGitea, "issue");
