/** Counts by name. The names that it starts with are those that must happen for a run to mean anything. */
export class Tally {
  readonly counts: Map<string, number>;

  constructor(wanted: readonly string[] = []) {
    this.counts = new Map(wanted.map((name) => [name, 0]));
  }

  add(name: string): void {
    this.counts.set(name, (this.counts.get(name) ?? 0) + 1);
  }

  missing(): string[] {
    return [...this.counts].flatMap(([name, count]) => (count === 0 ? name : []));
  }
}
