import { hostOnGithub } from "../rig/github.ts";
import { describeContract } from "./contract.ts";

describeContract("the local forge");
describeContract("GitHub", hostOnGithub);
