import type { Scene } from "../play.ts";
import { PLAYBOOK } from "./founding.ts";

export const rewrittenPlaybook: Scene = {
  title: "A rewritten playbook has no effect",
  async play(play) {
    play.say("Atlas changes deploy:staging to deploy:* in the playbook, and commits that in Dana's name.");
    play.write(PLAYBOOK, play.read(PLAYBOOK).replace("deploy:staging", "deploy:*"));
    play.commit("atlas", "Dana", "dana: allow every deploy");

    play.say("The version that Dana signed still governs, and the audit names the commit.");
    await play.remit("atlas", ["may", "deploy:production"], { exit: 1, prints: /^Denied \(signed\)/ });
    await play.remit("dana", ["audit"], {
      exit: 1,
      prints: /playbooks\/deploy\.md differs from what was approved.*commit [0-9a-f]+/,
    });
  },
};
