/** The dashboard's API client. The key is kept in this tab and sent as a header, so other sites cannot use it. */
import type { Update } from "../../protocol/messages.ts"
import type { InputOf, OutputOf, RouteName } from "../../protocol/routes.ts"

const KEY = "breakwater key"

/** The paths are repeated here, because importing `routes` would bundle all of its schemas into the page. */
const paths = {
  me: "GET v1/me",
  live: "GET v1/live",
  agentPage: "GET v1/agents/page",
  agent: "GET v1/agents/status",
  spend: "GET v1/spend",
  kill: "POST v1/agents/kill",
  revive: "POST v1/agents/revive",
  setBudget: "POST v1/budgets/set",
  approvals: "GET v1/approvals",
  approve: "POST v1/approvals/approve",
  reject: "POST v1/approvals/reject",
  receipts: "GET v1/receipts",
  chain: "GET v1/receipts/chain",
  prove: "GET v1/receipts/proof",
  log: "GET v1/log",
  leaves: "GET v1/log/leaves"
} satisfies Partial<Record<RouteName, string>>

export const hasKey = (): boolean => sessionStorage.getItem(KEY) !== null

export const saveKey = (key: string): void => sessionStorage.setItem(KEY, key.trim())

export const signOut = (): void => {
  sessionStorage.removeItem(KEY)
  dispatchEvent(new Event("signout"))
}

const request = async (name: keyof typeof paths, input: object, signal?: AbortSignal): Promise<Response> => {
  const [method, path] = paths[name].split(" ") as [string, string]
  const query = new URLSearchParams(Object.entries(input).filter(([, value]) => value !== undefined))
  const headers = {
    authorization: `Bearer ${sessionStorage.getItem(KEY)?.replace(/[^!-~]/g, "")}`,
    "content-type": "application/json"
  }
  const response = await (
    method === "GET"
      ? fetch(`${path}?${query}`, { headers, signal: signal ?? null })
      : fetch(path, { method, headers, body: JSON.stringify(input) })
  ).catch(() => Promise.reject(new Error("The gateway cannot be reached.")))
  if (response.ok) return response
  if (response.status === 401) {
    signOut()
    throw new Error("That key is unknown, or has been revoked.")
  }
  const problem = await response.json().catch(() => undefined)
  throw new Error(problem?.message ?? `The gateway answered ${response.status}.`)
}

export const call = async <Name extends keyof typeof paths>(
  name: Name,
  input: InputOf<Name>
): Promise<OutputOf<Name>> => (await request(name, input)).json()

/** Reads server-sent events with `fetch`, because `EventSource` cannot send an Authorization header. */
export async function* updates(signal: AbortSignal): AsyncGenerator<Update> {
  const reader = (await request("live", {}, signal)).body!.pipeThrough(new TextDecoderStream()).getReader()
  let rest = ""
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n")
    rest = lines.pop()!
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length))
  }
}
