import { doctor } from "../../steward/doctor.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("doctor")
    .description("check this machine, the seals and the approvers' keys")
    .action(async () => {
      const checks = await doctor(session.host, session.directory);
      session.present({
        json: { checks },
        text: checks.map(({ status, name, text }) => `${status.padEnd(8)}${name.padEnd(8)}${text}`),
        exit: checks.some(({ status }) => status === "problem") ? 1 : 0,
      });
    });
}
