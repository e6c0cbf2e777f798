import * as v from "valibot";

/** What a JSON text holds, or null if there is no text, or it is not JSON of that shape. */
export function fromJson<Shape>(
  schema: v.GenericSchema<unknown, Shape>,
  text: string | null | undefined,
): Shape | null {
  const read = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), text);
  return read.success ? read.output : null;
}
