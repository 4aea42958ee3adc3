/** A tool call through `breakwater mcp`, against the same call straight to the server. */
import { fileURLToPath } from "node:url"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { COMMAND, temporaryFolder } from "./command.ts"
import { middleRound } from "./pace.ts"

const server = fileURLToPath(new URL("mcpServer.ts", import.meta.url))

const connect = async (...args) => {
  const client = new Client({ name: "bench", version: "1.0.0" })
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: process.env }))
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() })
}

let made = 0

/** No two calls or results are the same, so that none looks like a loop. */
const microsEach = (client, calls, content) => async () => {
  const began = performance.now()
  for (let call = 0; call < calls; call++) {
    const { isError } = await client.callTool({ name: "write_file", arguments: { path: `${made++}.txt`, content } })
    if (isError) throw new Error("A call was blocked")
  }
  return ((performance.now() - began) * 1000) / calls
}

export const measureMcp = async () => {
  using _ = temporaryFolder()
  await using direct = await connect(server)
  await using guarded = await connect(COMMAND, "mcp", "--", process.execPath, server)
  await using asAgent = await connect(COMMAND, "mcp", "--agent", "a", "--", process.execPath, server)
  const compare = async (measure, client, calls, lines) => {
    const content = "A line of a file.\n".repeat(lines)
    const micros = await middleRound(microsEach(client, calls, content), microsEach(direct, calls, content))
    return { measure, unit: "µs", ...micros, baseline: "no proxy" }
  }
  return [
    await compare("A tool call", guarded, 300, 1),
    await compare("A tool call, with an agent in SQLite", asAgent, 100, 1),
    await compare("A tool call of 100 kB", guarded, 30, 5500),
    await compare("A tool call of 1 MB", guarded, 5, 55_000)
  ]
}
