/** Relays messages between an MCP client and server. Each `tools/call` runs as a step. The rest pass unchanged. */
import * as Predicate from "effect/Predicate"
import { isBlock } from "../../domain/firewall/block.ts"
import type { ToolAnnotations } from "../../domain/firewall/policy/decision.ts"
import { InvalidOptions } from "../../domain/options/validation.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import { parseJson } from "../../domain/wire/json.ts"
import { type FrameworkCall, guardCall } from "../frameworks/shared.ts"
import type { Shield } from "../promise/shield.ts"

type Id = string | number

interface Message {
  readonly id?: Id | null
  readonly method?: unknown
  readonly params?: {
    readonly name?: unknown
    readonly arguments?: unknown
    readonly requestId?: Id
    readonly requestState?: unknown
    readonly inputResponses?: unknown
  }
  readonly result?: {
    readonly content?: unknown
    readonly resultType?: unknown
    readonly requestState?: unknown
    readonly tools?: unknown
  }
  readonly error?: unknown
}

interface Call {
  /** It changes when the client repeats the call with input that the server asked for. */
  id: Id
  readonly params: Message["params"]
  /** Aborts when its step is cut off. */
  signal?: AbortSignal
  isCancelled: boolean
  /** Ends the step. It is set once the call has been forwarded to the server. */
  end?: (result: unknown) => void
  /** The server's response. It is held until the step ends, because a loop warning may have to be added to it. */
  answer?: string
}

/** The standard JSON-RPC error codes, plus `stopped`, which is outside the reserved range. */
const errorCodes = { parse: -32700, request: -32600, params: -32602, internal: -32603, stopped: 402 }

/** How long to wait for the server to finish a cancelled call. MCP does not require it to respond. */
const GRACE_MILLIS = 5000

/** How long a call stays open for input, which may come from a person. A later repeat is a new call. */
const INPUT_MILLIS = 600_000
const MAX_AWAITING_INPUT = 1000

/** A repeat has the same tool and arguments, and the state that the server gave. */
const repeatKey = (params: Message["params"], requestState: unknown): string =>
  JSON.stringify([params?.name, params?.arguments ?? {}, requestState ?? null])

const MAX_TOOLS = 10_000

const isToolCall = (message: unknown): boolean =>
  Predicate.hasProperty(message, "method") && message.method === "tools/call"

const appendNudge = (line: string, nudge: string | undefined): string => {
  const { result, ...rest } = (nudge ? parseJson(line) : {}) as Message
  if (!Array.isArray(result?.content)) return line
  return JSON.stringify({ ...rest, result: { ...result, content: [...result.content, { type: "text", text: nudge }] } })
}

export class Relay {
  private readonly shield: Shield
  private readonly toClient: (line: string) => void
  private readonly toServer: (line: string) => void
  private readonly calls = new Map<Id, Call>()
  /** The calls that the server has answered with `input_required`. Each is still one step, with one approval. */
  private readonly awaitingInput = new Map<Call, { readonly key: string; readonly stopWaiting: () => void }>()
  /** The hints of each tool that the server has listed. */
  private readonly annotations = new BoundedMap<string, ToolAnnotations>(MAX_TOOLS)
  /** One promise for each call that has not yet been forwarded or answered. */
  private readonly undecided = new Set<Promise<void>>()

  constructor(shield: Shield, toClient: (line: string) => void, toServer: (line: string) => void) {
    this.shield = shield
    this.toClient = toClient
    this.toServer = toServer
  }

  fromClient(line: string): void {
    if (line.trim() === "") return
    const message = parseJson(line) as Message | null | undefined
    // Do not forward invalid JSON: a server with a more lenient parser might find a tool call in it.
    if (message === undefined) return this.fail(null, errorCodes.parse, "The message is not JSON.")
    if (Array.isArray(message) && message.some(isToolCall))
      return this.fail(null, errorCodes.request, "A tool call cannot be part of a batch.")
    if (message && isToolCall(message)) return this.call(message, line)
    if (message?.method === "notifications/cancelled") this.cancel(message.params?.requestId ?? "")
    this.toServer(line)
  }

  fromServer(line: string): void {
    if (line.includes('"inputSchema"')) this.noteTools((parseJson(line) as Message | undefined)?.result?.tools)
    const { id, method, result, error } = (this.calls.size > 0 ? (parseJson(line) ?? {}) : {}) as Message
    const call = method === undefined && Predicate.isNotNullish(id) ? this.calls.get(id) : undefined
    if (!call?.end) return this.toClient(line)
    this.calls.delete(id!)
    if (!call.isCancelled && result?.resultType === "input_required" && this.awaitingInput.size < MAX_AWAITING_INPUT) {
      this.awaitInput(call, repeatKey(call.params, result.requestState))
      return this.toClient(line)
    }
    if (!call.isCancelled) call.answer = line
    call.end(result ?? error)
  }

  /** Waits until every call has been forwarded or answered. */
  async drain(): Promise<void> {
    await Promise.all(this.undecided)
  }

  /** Sends an error for each call that was still open when the server exited. */
  serverEnded(): void {
    for (const call of this.awaitingInput.keys()) this.stopAwaitingInput(call).end!(undefined)
    for (const [id, { isCancelled }] of this.calls) {
      if (!isCancelled) this.fail(id, errorCodes.internal, "The server ended before it answered.")
      this.cancel(id)
    }
  }

  private noteTools(tools: unknown): void {
    for (const tool of Array.isArray(tools) ? tools : []) {
      const { destructiveHint, readOnlyHint } = tool?.annotations ?? {}
      this.annotations.set(tool?.name, {
        destructiveHint: destructiveHint === true,
        readOnlyHint: readOnlyHint === true
      })
    }
  }

  private call({ id, params }: Message, line: string): void {
    if (Predicate.isNullish(id) || this.calls.has(id))
      return this.fail(null, errorCodes.request, "A tool call needs an id of its own.")
    const name = params?.name
    if (!Predicate.isString(name)) return this.fail(id, errorCodes.params, "A tool call needs a name.")

    const repeated = this.takeRepeated(params)
    if (repeated) {
      this.calls.set((repeated.id = id), repeated)
      return this.toServer(line)
    }

    const call: Call = { id, params, isCancelled: false }
    this.calls.set(id, call)
    let decide!: () => void
    const decided = new Promise<void>((resolve) => (decide = resolve))
    this.undecided.add(decided)
    void decided.then(() => this.undecided.delete(decided))

    const forward = (signal: AbortSignal) =>
      new Promise<unknown>((end) => {
        if (call.isCancelled) return end(undefined)
        Object.assign(call, { end, signal })
        this.toServer(line)
        decide()
      })

    const described: FrameworkCall = { name, args: params?.arguments ?? {} }
    const tools = { [name]: { annotations: this.annotations.get(name) } }
    const guarded = async () => guardCall(this.shield, { tools }, described, forward)
    void guarded()
      .then(
        (result) => {
          // Clients of the 2026 protocol need `resultType`. Older clients ignore it.
          if (isBlock(result))
            this.send(id, {
              result: { content: [{ type: "text", text: result.challenge }], isError: true, resultType: "complete" }
            })
        },
        // Report a stop as a protocol error. A model would read a tool result and try to work round it.
        (error: Error) => this.stop(call, error)
      )
      .finally(() => {
        if (call.answer) this.toClient(appendNudge(call.answer, described.nudge))
        if (!call.end) this.calls.delete(id)
        decide()
      })
  }

  private awaitInput(call: Call, key: string): void {
    const giveUp = () => this.stopAwaitingInput(call).end!(undefined)
    const timer = setTimeout(giveUp, INPUT_MILLIS).unref()
    call.signal!.addEventListener("abort", giveUp)
    const stopWaiting = () => {
      clearTimeout(timer)
      call.signal!.removeEventListener("abort", giveUp)
    }
    this.awaitingInput.set(call, { key, stopWaiting })
  }

  private stopAwaitingInput(call: Call): Call {
    this.awaitingInput.get(call)?.stopWaiting()
    this.awaitingInput.delete(call)
    return call
  }

  private takeRepeated(params: Message["params"]): Call | undefined {
    if ((params?.requestState ?? params?.inputResponses) === undefined) return undefined
    const key = repeatKey(params, params?.requestState)
    const [call] = [...this.awaitingInput].find(([, awaiting]) => awaiting.key === key) ?? []
    return call && this.stopAwaitingInput(call)
  }

  /** Ends the call's step at once, because a server need not answer a cancelled call. */
  private cancel(id: Id): void {
    const call = this.calls.get(id)
    if (!call) return
    call.isCancelled = true
    this.calls.delete(id)
    call.end?.(undefined)
  }

  /** Fails a call whose step was stopped. A forwarded call stays in `calls`, so that a late response is dropped. */
  private stop(call: Call, error: Error): void {
    const { id } = call
    if (call.isCancelled || this.calls.get(id) !== call) return
    call.isCancelled = true
    if (call.end) {
      this.toServer(JSON.stringify({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } }))
      setTimeout(call.end, GRACE_MILLIS).unref()
    }
    this.fail(id, error instanceof InvalidOptions ? errorCodes.params : errorCodes.stopped, error.message)
  }

  private fail(id: Id | null, code: number, message: string): void {
    this.send(id, { error: { code, message: `Breakwater: ${message}` } })
  }

  private send(id: Id | null, answer: object): void {
    this.toClient(JSON.stringify({ jsonrpc: "2.0", id, ...answer }))
  }
}
