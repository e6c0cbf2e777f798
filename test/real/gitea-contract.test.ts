import { describeContract } from "../forge/contract.ts";
import { hostOnGitea } from "../rig/gitea.ts";

describeContract("Gitea", hostOnGitea);
