/** The dashboard's API client. The key is kept in this tab and sent as a header, so other sites cannot use it. */
import type { InputOf, OutputOf, RouteName } from "../../protocol/routes.ts"

const KEY = "breakwater key"

/** The paths are repeated here, because importing `routes` would bundle all of its schemas into the page. */
const paths = {
  me: "GET v1/me",
  live: "GET v1/live",
  ratePage: "GET v1/spend/agents",
  agent: "GET v1/agents/status",
  spend: "GET v1/spend",
  rates: "POST v1/spend/rates",
  reportSummary: "GET v1/report/summary",
  reportCsv: "GET v1/report/csv",
  killAll: "POST v1/agents/kill-all",
  reviveAll: "POST v1/agents/revive-all",
  remove: "POST v1/agents/remove",
  kill: "POST v1/agents/kill",
  revive: "POST v1/agents/revive",
  setBudget: "POST v1/budgets/set",
  resetSpend: "POST v1/budgets/reset",
  restoreBudget: "POST v1/budgets/restore",
  defaults: "GET v1/budgets/defaults",
  setDefault: "POST v1/budgets/defaults/set",
  removeDefault: "POST v1/budgets/defaults/remove",
  approvals: "GET v1/approvals",
  approval: "GET v1/approvals/status",
  approve: "POST v1/approvals/approve",
  reject: "POST v1/approvals/reject",
  receipts: "GET v1/receipts",
  chain: "GET v1/receipts/chain",
  stops: "GET v1/receipts/stops",
  timeline: "GET v1/receipts/timeline",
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

const READ_MILLIS = 30_000
const WRITE_MILLIS = 15_000

type Name = keyof typeof paths

/** An error from the gateway has its tag as its name. */
export const request = async (name: Name, input: object, signal: AbortSignal | null): Promise<Response> => {
  const [method, path] = paths[name].split(" ") as [string, string]
  const query = new URLSearchParams(Object.entries(input).filter(([, value]) => value !== undefined))
  const headers = {
    authorization: `Bearer ${sessionStorage.getItem(KEY)?.replace(/[^!-~]/g, "")}`,
    "content-type": "application/json"
  }
  const response = await (
    method === "GET"
      ? fetch(`${path}?${query}`, { headers, signal })
      : fetch(path, { method, headers, signal, body: JSON.stringify(input) })
  ).catch(() => Promise.reject(named("NoAnswer", "The gateway did not answer.")))
  if (response.ok) return response
  if (response.status === 401) {
    signOut()
    throw new Error("That key is unknown, or has been revoked.")
  }
  const problem = await response.json().catch(() => undefined)
  throw named(problem?.error ?? "NoAnswer", problem?.message ?? `The gateway answered ${response.status}.`)
}

const named = (name: string, message: string): Error => Object.assign(new Error(message), { name })

export const call = async <N extends Name>(name: N, input: InputOf<N>): Promise<OutputOf<N>> =>
  (await request(name, input, AbortSignal.timeout(READ_MILLIS))).json()

/** For a file, which may be large, and so has no time limit. */
export const textOf = async <N extends Name>(name: N, input: InputOf<N>): Promise<string> =>
  (await request(name, input, null)).text()

/** Changes something, and has the page read everything afresh. */
export const act = async <N extends Name>(name: N, input: InputOf<N>): Promise<void> => {
  try {
    await (await request(name, input, AbortSignal.timeout(WRITE_MILLIS))).arrayBuffer()
  } catch (error) {
    const { name, message } = error as Error
    throw name === "NoAnswer" ? named(name, `${message} This may or may not have been done.`) : error
  } finally {
    dispatchEvent(new Event("changed"))
  }
}
