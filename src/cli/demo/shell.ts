/** Words as a POSIX shell must be given them. */
export function commandLine(words: string[]): string {
  return words.map(quoted).join(" ");
}

export function quoted(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
