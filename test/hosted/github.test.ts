import { hostOnGithub } from "../rig/github.ts";
import { describeHosted } from "./everywhere.ts";

describeHosted(hostOnGithub);
