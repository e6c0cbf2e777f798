import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";

export function failure(
  context: Context,
  status: ContentfulStatusCode,
  code: string,
  message: string,
): Response {
  return context.json({ error: { code, message } }, status);
}
