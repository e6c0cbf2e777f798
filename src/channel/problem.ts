/** Something wrong with a file of the channel. `file` is relative to the channel's folder. */
export interface Problem {
  severity: "error" | "warning";
  file: string;
  line: number | null;
  message: string;
}

export function describeProblem({ file, line, message }: Problem): string {
  return `${file}${line === null ? "" : `:${line}`}: ${message}`;
}

export function errorsIn(problems: Problem[]): Problem[] {
  return problems.filter(({ severity }) => severity === "error");
}

/** Orders the problems of one file, those about the whole of it first. */
export function byLine(a: Problem, b: Problem): number {
  return (a.line ?? 0) - (b.line ?? 0);
}
