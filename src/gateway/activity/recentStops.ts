/** The latest stops, with the repeats of each counted as one, so that a noisy agent cannot push the others out. */
import type { Receipt } from "../../domain/log/receipt.ts"
import type { LogReader } from "./logTail.ts"

/** A stop after a longer quiet than this starts a new count. */
const REPEAT_MILLIS = 3_600_000
const MAX_AGENTS = 5000
const MAX_KINDS = 10
/** A list of the whole fleet has this many kinds of stop for each agent. */
const KINDS_IN_FLEET = 2

export interface StopGroup {
  /** The first is often the session that went wrong, and the rest its retries. */
  readonly first: Receipt
  readonly last: Receipt
  readonly times: number
}

const kindOf = (receipt: Receipt): string =>
  JSON.stringify(
    receipt.type === "decision" && receipt.outcome !== "block"
      ? [receipt.reason, receipt.tool, receipt.rule]
      : ["reason" in receipt && receipt.reason]
  )

/** Makes this the newest entry, and drops the oldest if there are too many. */
const refresh = <Value>(map: Map<string, Value>, key: string, value: Value, max: number): void => {
  map.delete(key)
  if (map.set(key, value).size > max) map.delete(map.keys().next().value!)
}

const concerns = ({ last }: StopGroup, account: string): boolean =>
  last.agent === account || (last.type === "decision" && (last.accounts ?? []).includes(account))

export class RecentStops implements LogReader {
  private readonly byAgent = new Map<string, Map<string, StopGroup>>()

  add(last: Receipt): void {
    const [groups, kind] = [this.byAgent.get(last.agent ?? "") ?? new Map<string, StopGroup>(), kindOf(last)]
    const group = groups.get(kind)
    const isRepeat = group !== undefined && Date.parse(last.at) - Date.parse(group.last.at) < REPEAT_MILLIS
    refresh(
      groups,
      kind,
      isRepeat ? { ...group, last, times: group.times + 1 } : { first: last, last, times: 1 },
      MAX_KINDS
    )
    refresh(this.byAgent, last.agent ?? "", groups, MAX_AGENTS)
  }

  newestFirst(account: string | undefined): Array<StopGroup> {
    return [...this.byAgent.values()]
      .map((groups) => [...groups.values()])
      .flatMap((groups) =>
        account === undefined ? groups.slice(-KINDS_IN_FLEET) : groups.filter((group) => concerns(group, account))
      )
      .toSorted((a, b) => b.last.index - a.last.index)
  }
}
