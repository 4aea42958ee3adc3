/** Pages of agents, for a fleet that is too large to list at once. */
import * as Predicate from "effect/Predicate"
import * as Check from "../options/validation.ts"
import { nearestLimitOf } from "./limitsInUse.ts"
import { isName, MAX_STORED_NAME_LENGTH } from "./options.ts"
import type { FleetRecord } from "./record.ts"
import type { AgentStatus } from "./status.ts"

export const DEFAULT_AGENT_PAGE = 100
export const MAX_AGENT_PAGE = 1000

export const agentOrders = ["name", "spent", "used", "stopped"] as const
export const agentFilters = ["alive", "killed", "exhausted", "running"] as const

/** Which agents and shared accounts to list. */
export interface AgentQuery {
  /** Only names that contain this text, in either letter case. */
  readonly search?: string | undefined
  /** Only those in this state. `"running"` is those with operations in flight, or whose stop is not confirmed. */
  readonly only?: (typeof agentFilters)[number] | undefined
  /** By default `"name"`. The others put first the most spent, the nearest to a limit, or those that are not alive. */
  readonly sort?: (typeof agentOrders)[number] | undefined
  /** The `next` of the page before. */
  readonly after?: string | undefined
  /** By default 100, and at most 1,000. */
  readonly limit?: number | undefined
}

/** A kill of all agents that is in force. */
export interface KillAllStatus {
  readonly reason: string
  readonly at: string
}

/** One page of agents and shared accounts. */
export interface AgentPage {
  readonly agents: ReadonlyArray<AgentStatus>
  /** What to give as `after` for the next page, or `null` on the last. */
  readonly next: string | null
  readonly killAll: KillAllStatus | null
}

export const killAllStatusOf = ({ killAll }: FleetRecord): KillAllStatus | null =>
  killAll && { reason: killAll.reason, at: new Date(killAll.atMillis).toISOString() }

/** An agent's place in an order: the higher rank first, and then by name. */
export interface Position {
  readonly rank: number
  readonly agent: string
}

/** A cursor can be pasted into a shell or a URL as it is. */
export const cursorOf = ({ rank, agent }: Position): string => Buffer.from(`${rank} ${agent}`).toString("base64url")

export const positionIn = (cursor: string): Position | undefined => {
  const [, rank, agent = ""] = /^(\S+) (.+)$/su.exec(Buffer.from(cursor, "base64url").toString()) ?? []
  return Number.isFinite(Number(rank)) && isName(agent) ? { rank: Number(rank), agent } : undefined
}

const oneOf = (words: ReadonlyArray<string>) =>
  Check.option(`one of ${words.join(", ")}`, (word) => words.includes(word as string))

export const checkAgentQuery = Check.validator("agent query", {
  search: Check.option(
    `a text of at most ${MAX_STORED_NAME_LENGTH} characters, with no control characters`,
    (text) => Predicate.isString(text) && text.length <= MAX_STORED_NAME_LENGTH && !/[\p{Cc}\p{Cs}]/u.test(text)
  ),
  only: oneOf(agentFilters),
  sort: oneOf(agentOrders),
  after: Check.option("the next of an earlier page", (text) => Predicate.isString(text) && !!positionIn(text)),
  limit: Check.wholeNumber(1, MAX_AGENT_PAGE)
})

export const passes = ({ state, running, kill }: AgentStatus, only: AgentQuery["only"] = state): boolean =>
  only === "running" ? running > 0 || kill?.stop === "unknown" : state === only

export const ranks: Record<(typeof agentOrders)[number], (status: AgentStatus) => number> = {
  name: () => 0,
  spent: ({ spentUsd }) => spentUsd,
  used: (status) => nearestLimitOf(status)?.spent ?? -1,
  stopped: ({ state }) => Number(state !== "alive")
}

export const inOrder = (a: Position, b: Position): number =>
  b.rank - a.rank || (a.agent < b.agent ? -1 : Number(a.agent > b.agent))

/** Keeps the first few of any number of agents, in memory that does not grow. */
export class Leaders {
  private readonly count: number
  private readonly rankOf: (status: AgentStatus) => number
  private kept: Array<Position & { readonly status: AgentStatus }> = []
  private last: Position | undefined

  constructor(count: number, rankOf: (status: AgentStatus) => number) {
    this.count = count
    this.rankOf = rankOf
  }

  get statuses(): Array<AgentStatus> {
    this.trim()
    return this.kept.map(({ status }) => status)
  }

  add(status: AgentStatus): void {
    const entry = { rank: this.rankOf(status), agent: status.agent, status }
    if (this.last && inOrder(entry, this.last) > 0) return
    if (this.kept.push(entry) >= 2 * this.count) this.trim()
  }

  private trim(): void {
    this.kept = this.kept.toSorted(inOrder).slice(0, this.count)
    this.last = this.kept[this.count - 1]
  }
}
