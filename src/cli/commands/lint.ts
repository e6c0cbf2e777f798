import { lint } from "../../channel/lint.ts";
import { describeProblem, type Problem } from "../../channel/problem.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("lint")
    .description("check the channel's files as they stand in the work tree")
    .option("--base <ref>", "also check that ledgers only grew since this commit")
    .action(({ base }) => {
      const problems = lint(session.host, session.directory, base);
      const errors = ofSeverity(problems, "error");
      const warnings = ofSeverity(problems, "warning");
      session.present({
        json: { errors, warnings },
        text: [
          ...problems.map((problem) => `${problem.severity}: ${describeProblem(problem)}`),
          `${counted(errors.length, "error")}, ${counted(warnings.length, "warning")}.`,
        ],
        exit: errors.length > 0 ? 1 : 0,
      });
    });
}

function ofSeverity(problems: Problem[], wanted: Problem["severity"]): Omit<Problem, "severity">[] {
  return problems.flatMap(({ severity, ...problem }) => (severity === wanted ? [problem] : []));
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
