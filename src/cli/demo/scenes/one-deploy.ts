import type { Scene } from "../play.ts";

export const oneDeploy: Scene = {
  title: "One approval allows one deploy",
  async play(play) {
    play.say("Atlas asks about the next release. This time Dana answers, and her key signs what she saw.");
    const ask = ["ask", "release", "Deploy release 2.4?", "--action", "deploy:production"];
    const decision = await play.remit("atlas", ask, { prints: /as #(\d+)/ });
    await play.remit("dana", ["decide", "release", "--option", "1", "--yes"], {
      prints: /signed\): Approve/,
    });

    play.say("The first deploy uses the approval up. The second is refused.");
    const deploy = ["may", "deploy:production", "--use", decision];
    await play.remit("atlas", deploy, { prints: /^Allowed \(signed\)/ });
    await play.remit("atlas", deploy, { exit: 1, prints: /^Denied.*has been used/s });
  },
};
