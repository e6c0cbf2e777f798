/** Signals a process that was started `detached`, and all that it started. Undefined is one that never began. */
export function signalGroup(leader: number | undefined, signal: NodeJS.Signals): void {
  try {
    if (leader) process.kill(-leader, signal);
  } catch {
    // The group is empty already.
  }
}
