import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, request } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

export interface Request {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Reply {
  status: number;
  headers?: IncomingHttpHeaders;
  body?: Buffer | string;
}

/** A server on loopback. Where `answer` gives null or fails, the connection is cut. */
export async function listen(
  answer: (request: Request) => Promise<Reply | null>,
): Promise<{ url: string; stop(): void }> {
  const server = createServer(async (incoming, response) => {
    const { method = "GET", url = "/", headers } = incoming;
    const reply = await buffer(incoming)
      .then((body) => answer({ method, url, headers, body }))
      .catch(() => null);
    if (reply) response.writeHead(reply.status, reply.headers).end(reply.body);
    else response.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${port}`, stop: () => server.close().closeAllConnections() };
}

/** Sends a request on, byte for byte. */
export async function forward(
  server: string,
  { method, url, headers, body }: Request,
): Promise<Required<Reply>> {
  const { host, hostname, port } = new URL(server);
  const sent = request({ hostname, port, method, path: url, headers: { ...headers, host }, agent: false });
  const [reply] = (await once(sent.end(body), "response")) as [IncomingMessage];
  return { status: reply.statusCode ?? 502, headers: reply.headers, body: await buffer(reply) };
}
