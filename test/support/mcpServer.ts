/** An MCP server on standard input and output. Its `bash` runs nothing, and answers with every command it has been given. */
import { inputRequired, McpServer } from "@modelcontextprotocol/server"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import { z } from "zod"

const commands = []

serveStdio(() => {
  const server = new McpServer({ name: "recorder", version: "1.0.0" })
  server.registerTool("bash", { inputSchema: z.object({ command: z.string() }) }, async ({ command }, { mcpReq }) => {
    if (command === "true") return { content: [{ type: "text", text: "ok" }] }
    if (command.endsWith("# confirm") && !mcpReq.inputResponses) {
      const sure = inputRequired.elicit({ message: "Sure?", requestedSchema: { type: "object", properties: {} } })
      return inputRequired({ inputRequests: { sure } })
    }
    commands.push(command)
    if (command === "hang")
      await new Promise((resolve) => mcpReq.signal.addEventListener("abort", () => resolve(commands.push("cancelled"))))
    return { content: [{ type: "text", text: JSON.stringify(commands) }] }
  })
  server.registerTool("retire_fleet", { annotations: { destructiveHint: true } }, () => ({ content: [] }))
  return server
})
