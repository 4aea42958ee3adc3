/** An MCP server whose one tool does nothing. */
import { McpServer } from "@modelcontextprotocol/server"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import { z } from "zod"

serveStdio(() => {
  const server = new McpServer({ name: "files", version: "1.0.0" })
  const inputSchema = z.object({ path: z.string(), content: z.string() })
  server.registerTool("write_file", { inputSchema }, ({ path }) => ({
    content: [{ type: "text", text: `Wrote ${path}` }]
  }))
  return server
})
