import { Readable, Writable } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { serverFor } from "../../mcp/server.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("mcp")
    .description("serve one participant's tools to an agent, over standard input and output")
    .option("--default <id>", "who acts if neither --as nor REMIT_AS says")
    .action(async (options) => {
      const channel = await session.channel();
      const runner = session.runner(channel, session.actor(channel, session.as ?? options.default));
      const { input, out } = session.terminal;
      const output = new Writable({
        write(chunk, _, done) {
          out(`${chunk}`);
          done();
        },
      });
      const requests = Readable.from(input());
      serveStdio(() => serverFor(channel, runner), { transport: new StdioServerTransport(requests, output) });
      await new Promise((resolve) => requests.once("close", resolve));
    });
}
