import * as v from "valibot";
import { Unusable } from "../machine/errors.ts";

export const Count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
export const Line = v.pipe(v.string(), v.trim(), v.maxLength(2000));
export const Words = v.optional(v.array(Line), []);
export const Bytes = v.pipe(
  v.string(),
  v.transform((text) => Buffer.from(text, "base64url")),
);

/** The body of a request, which must be JSON of this shape. */
export function inputOf<Schema extends v.GenericSchema>(schema: Schema, body: string): v.InferOutput<Schema> {
  const { success, output, issues } = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), body);
  if (success) return output;
  throw new Unusable(
    "bad-request",
    `The request cannot be read, at ${v.getDotPath(issues[0]) ?? "its start"}.`,
  );
}
