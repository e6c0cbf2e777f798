/** How the `notes` of a restricted agent's row begin. */
export const UNVERIFIED = "Unverified.";

/** A spreadsheet runs a cell that starts like this, also in its full-width form. A plain number is safe. */
const FORMULA = /^(?![+-]?\d+(\.\d+)?$)[=+\-@＝＋－＠]/;

/** One line of CSV, in which every cell stays text in a spreadsheet. */
export function rowText(cells: string[], delimiter: string): string {
  return (
    cells
      .map((cell) =>
        cell
          .replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, " ")
          .trim()
          .replace(FORMULA, "'$&"),
      )
      // A spreadsheet may be set to split at another separator than the file's own.
      .map((cell) =>
        /[",;]/.test(cell) ? `"${cell.replaceAll('"', '""').replace(/([,;] *)([=+@])/g, "$1'$2")}"` : cell,
      )
      .join(delimiter)
  );
}
