import { hostOnGithub } from "../rig/github.ts";
import { testLoopOn } from "./everywhere.ts";

testLoopOn("the local forge");
testLoopOn("GitHub", hostOnGithub);
