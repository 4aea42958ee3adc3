/** Runs an MCP server behind a relay, on this process's standard input and output. */
import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { constants } from "node:os"
import type { Readable, Writable } from "node:stream"
import { setTimeout as delay } from "node:timers/promises"
import { linesOf } from "../lines.ts"
import type { Shield } from "../promise/shield.ts"
import { Relay } from "./relay.ts"

const writerTo = (output: Writable) => {
  // The other process may exit at any time. The proxy notices when that process's output ends.
  output.on("error", () => {})
  return (line: string) => void (output.writable && output.write(`${line}\n`))
}

const pump = async (input: Readable, handle: (line: string) => void, output: Writable) => {
  for await (const line of linesOf(input)) {
    handle(line)
    if (output.writableNeedDrain) await once(output, "drain").catch(() => {})
  }
}

/** How long the server gets to exit after SIGTERM, and how long to wait for its last output. */
const GRACE_MILLIS = 1000

const grace = () => delay(GRACE_MILLIS, undefined, { ref: false })

const stopServer = async (server: ChildProcess): Promise<void> => {
  server.kill()
  await grace()
  server.kill("SIGKILL")
}

/** Resolves to the server's exit code. Rejects if the server cannot be started. */
export const proxy = async (
  shield: Shield,
  [program, ...args]: ReadonlyArray<string>,
  signal: AbortSignal
): Promise<number> => {
  // Hide Breakwater's variables from the server, because the store's URL can contain a password.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("BREAKWATER_")))
  const server = spawn(program!, args, { env, stdio: ["pipe", "pipe", "inherit"] })
  await once(server, "spawn")
  signal.addEventListener("abort", () => void stopServer(server))
  const exited = once(server, "exit") as Promise<[number | null, NodeJS.Signals]>
  const relay = new Relay(shield, writerTo(process.stdout), writerTo(server.stdin))

  const fromClient = pump(process.stdin, (line) => relay.fromClient(line), server.stdin).then(async () => {
    await relay.drain()
    server.stdin.end()
  })
  const fromServer = pump(server.stdout, (line) => relay.fromServer(line), process.stdout)
  try {
    const [code, killedBy] = await Promise.race([exited, Promise.all([fromClient, fromServer]).then(() => exited)])
    // A child of the server may keep the output open, so wait only briefly, unless the client is still reading.
    let isOpen = true
    do isOpen = await Promise.race([fromServer.then(() => false), grace().then(() => true)])
    while (isOpen && process.stdout.writableNeedDrain)
    return code ?? 128 + constants.signals[killedBy]
  } finally {
    relay.serverEnded()
    void stopServer(server)
    server.stdout.destroy()
    process.stdin.destroy()
  }
}
