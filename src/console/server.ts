import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { sameSecret } from "../machine/digest.ts";
import { messageOf, Unusable } from "../machine/errors.ts";
import { MIB } from "../machine/files.ts";
import type { Host } from "../machine/host.ts";
import type { Pager, Watched } from "../pager/pager.ts";
import { control, failure } from "./control.ts";
import { pageInBrowser } from "./page.ts";

export interface Served {
  host: Host;
  channels: Watched[];
  pager: Pager | null;
}

/** Reaching this server proves nothing, even on loopback: each route checks a secret of its own. */
function routes({ host, channels, pager }: Served): Hono {
  const tooLarge = (context: Context): Response => {
    context.header("connection", "close");
    return failure(context, 413, "too-large", "The limit is 1 MiB.");
  };
  const app = new Hono()
    .use(bodyLimit({ maxSize: MIB, onError: tooLarge }))
    .get("/", (context) => context.text("Remit is running.\n"))
    .post("/control", (context) => control(context, host, channels))
    .onError((error, context) => {
      host.notice(`warning: a request failed. ${messageOf(error)}`);
      return failure(context, 500, "unexpected", "Remit did not expect this. Its log says more.");
    });
  if (!pager) return app;
  return app
    .post("/telegram", (context) => webhook(context, pager))
    .on(["GET", "POST"], "/page/:link", (context) => pageInBrowser(context, pager));
}

async function webhook(context: Context, { telegram }: Pager): Promise<Response> {
  const secret = telegram?.updates.webhookSecret;
  if (!telegram || !secret) return context.notFound();
  if (!sameSecret(context.req.header("x-telegram-bot-api-secret-token") ?? "", secret))
    return failure(context, 401, "bad-secret", "That is not this webhook's secret.");
  const acknowledge = telegram.updates.take(await context.req.json());
  acknowledge().catch(() => {});
  return context.body(null, 200);
}

export async function listen(
  served: Served,
  address: string,
  port: number,
): Promise<{ url: string; close(): void }> {
  const server = createServer(getRequestListener(routes(served).fetch, { overrideGlobalObjects: false }));
  try {
    await once(server.listen(port, address), "listening");
  } catch (error) {
    throw new Unusable(
      "cannot-listen",
      `Cannot listen: ${messageOf(error)}. Choose another --port or --host.`,
    );
  }
  const bound = server.address() as AddressInfo;
  return {
    url: `http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`,
    close: () => server.close().closeAllConnections(),
  };
}
