import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** Pages on loopback, each a text of HTML or a handler. `requests` has every request. */
export async function serveSite(pages) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    const page = pages[request.url];
    if (typeof page === "function") return page(response);
    response.writeHead(page ? 200 : 404, { "content-type": "text/html; charset=utf-8" }).end(page ?? "Gone");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return { url: `http://127.0.0.1:${port}`, port, requests };
}
