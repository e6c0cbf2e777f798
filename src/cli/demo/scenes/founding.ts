import { relative } from "node:path";
import type { Scene } from "../play.ts";
import playbook from "./deploy-playbook.md?raw";

export const PLAYBOOK = "playbooks/deploy.md";
const AGENTS = ["atlas", "scout", "birch", "cedar", "dune", "fern"];

export const founding: Scene = {
  title: "Dana sets the rules",
  async play(play) {
    const { directory, keyFile, forgeFlags } = play.stage;
    play.say(
      "Dana is a person. The others are scripted agents: no model runs, but every command is real.",
      "She starts a channel. Her key has no passphrase, so that the demo can play her too.",
    );
    const cast = ["--approver", "dana", "--key", relative(directory, keyFile), "--agent", ...AGENTS];
    await play.remit("dana", ["init", ...cast, ...forgeFlags], { prints: /committed and sealed/ });

    play.say("She writes a playbook, and signs it.");
    play.write(PLAYBOOK, playbook);
    await play.remit("dana", ["approve", PLAYBOOK, "--yes"], { prints: /Seal 2 is in force/ });

    play.say("Atlas gets a notice and adopts the playbook. Before it acts, it asks.");
    const notice = await play.remit("atlas", ["inbox"], { prints: /#(\d+) .*deploy\.md@1 is now in force/ });
    await play.remit("atlas", ["reply", notice, "--ack"], { prints: /^Replied/ });
    await play.remit("atlas", ["may", "deploy:staging"], { prints: /^Allowed \(signed\)/ });
  },
};
