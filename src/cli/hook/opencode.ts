/**
 * The plugin that `breakwater run` gives opencode, in whose process it runs. opencode knows too many providers to point
 * each at the proxy in its settings, so the plugin does that as each model call is sent.
 */
import { askRun } from "./askRun.ts"

export interface PluginOptions {
  readonly hookUrl: string
  /** Where the run listens. */
  readonly origin: string
  /** Each upstream's URL, with its address at the proxy. */
  readonly routes: ReadonlyArray<readonly [upstream: string, proxied: string]>
  /** The header that marks a model call, and names its conversation. */
  readonly header: string
  /** Variables that were set only for opencode's start. */
  readonly unset: ReadonlyArray<string>
}

interface Opencode {
  readonly directory: string
  readonly client: { readonly tui: { readonly showToast: (toast: object) => Promise<unknown> } }
}

const refusal = (url: string): Response => {
  const { origin } = new URL(url)
  const message = `Breakwater: This call to ${origin} would go around the proxy. To guard that provider, add --upstream ${origin} to \`breakwater run\`.`
  return Response.json({ type: "error", error: { type: "breakwater_stop", message } }, { status: 402 })
}

const sendThroughProxy = ({ origin, routes, header }: PluginOptions): void => {
  const send = globalThis.fetch
  const rerouted: typeof fetch = async (input, init) => {
    const request = input instanceof Request ? input : undefined
    const url = request?.url ?? String(input)
    if (url.startsWith(`${origin}/`) || !new Headers(init?.headers ?? request?.headers).has(header))
      return send(input, init)
    const [upstream, proxied] = routes.find(([each]) => url.startsWith(`${each}/`)) ?? []
    if (upstream === undefined) return refusal(url)
    const to = proxied + url.slice(upstream.length)
    return send(request ? new Request(to, request) : to, init)
  }
  globalThis.fetch = Object.assign(rerouted, send)
}

export default async ({ directory, client }: Opencode, options: PluginOptions) => {
  for (const name of options.unset) delete process.env[name]
  sendThroughProxy(options)

  const ask = async (event: object) => {
    const { systemMessage: message, hookSpecificOutput } = await askRun(options.hookUrl, JSON.stringify(event))
    if (message) client.tui.showToast({ body: { message, variant: "warning", duration: 15_000 } }).catch(() => {})
    return hookSpecificOutput?.permissionDecisionReason
  }

  return {
    "chat.headers": async ({ sessionID }: { sessionID: string }, { headers }: { headers: Record<string, string> }) => {
      headers[options.header] = sessionID
      await ask({ hook_event_name: "UserPromptSubmit", session_id: sessionID })
    },
    // Whatever this throws, the tool does not run and the model is told why.
    "tool.execute.before": async (
      { tool, sessionID }: { tool: string; sessionID: string },
      { args }: { args: unknown }
    ) => {
      const event = { hook_event_name: "PreToolUse", session_id: sessionID, cwd: directory }
      const whyNot = await ask({ ...event, tool_name: tool, tool_input: args })
      if (whyNot !== undefined) throw new Error(whyNot)
    }
  }
}
