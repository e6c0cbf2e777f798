/** Scripts that put no space between words. Each of their characters counts as one. */
export const UNSPACED =
  "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";

const WORD = new RegExp(`[${UNSPACED}]|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+`, "gu");

/** The words of a text in lower case, each with where it starts and ends. */
export function* wordsIn(text: string): Generator<{ word: string; start: number; end: number }> {
  for (const { 0: word, index } of text.matchAll(WORD))
    yield { word: word.toLowerCase(), start: index, end: index + word.length };
}

/** The words alone, however they were dressed: in another case or width, or with invisible marks inside. */
export function plainWords(text: string): string[] {
  const plain = text.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return Array.from(wordsIn(plain), ({ word }) => word);
}
