/** Spend by day, agent and model. */
import type { Mutable } from "effect/Types"
import { toNanoUsd, toUsd } from "../money.ts"
import * as Check from "../options/validation.ts"
import { agentName, timeZone } from "./options.ts"
import type { Entry } from "./record.ts"
import { keyOf } from "./workingCopy.ts"

/** Which spend a report covers. */
export interface ReportOptions {
  /** Only what was spent from this agent's or shared account's budget. */
  readonly account?: string | undefined
  /** Gives each row an `account`, and lists a cost under each account that it was charged to. */
  readonly byAccount?: boolean | undefined
  /** The first and last day, as `2027-01-31`. By default, all of the history. */
  readonly since?: string | undefined
  readonly until?: string | undefined
  /** Where days begin. By default UTC. */
  readonly timeZone?: string | undefined
}

/** What one agent spent on one model in one day. */
export interface ReportRow {
  readonly day: string
  /** Only with `byAccount`. */
  readonly account?: string
  readonly agent: string
  /** `null` for spend that named no model. */
  readonly model: string | null
  readonly spentUsd: number
  readonly unconfirmedUsd: number
  readonly tokens: number
  readonly modelCalls: number
}

export type Total = Omit<Entry, "bucket"> & { readonly account: string }

export const reportRow = (day: string, total: Total, byAccount: boolean): ReportRow => ({
  day,
  ...(byAccount && { account: total.account }),
  agent: total.agent,
  model: total.model || null,
  spentUsd: toUsd(total.nanoUsd),
  unconfirmedUsd: toUsd(total.unconfirmedNanoUsd),
  tokens: total.tokens,
  modelCalls: total.modelCalls
})

const day = Check.option(
  "a date such as 2027-01-31",
  (value) => value === new Date(`${value}T00:00Z`).toJSON()?.slice(0, 10)
)

const checkFields = Check.validator("report options", {
  account: agentName,
  byAccount: Check.flag,
  since: day,
  until: day,
  timeZone
})

export const checkReportOptions = (options: ReportOptions): void => {
  checkFields(options)
  const { since, until } = options
  if (since && until && since > until) throw Check.invalid("report options", "since is after until")
}

export const groups = ["day", "account", "agent", "model"] as const

export type Group = (typeof groups)[number]

/** Reads a list such as `agent,model`. */
export const groupsIn = (text: string): ReadonlyArray<Group> | undefined => {
  const wanted = [...new Set(text.toLowerCase().split(/\s*,\s*/))] as Array<Group>
  return wanted.every((group) => groups.includes(group)) ? wanted : undefined
}

/** A cost is counted once, on the account of the agent that incurred it, unless the query says otherwise. */
export const isCounted = (
  row: Pick<Total, "account" | "agent">,
  { account, byAccount }: Pick<ReportOptions, "account" | "byAccount">
): boolean => row.account === (account ?? (byAccount ? row.account : row.agent))

export type GroupedRow = Omit<ReportRow, Group> & Partial<Pick<ReportRow, Group>>

type Sum = Mutable<GroupedRow>

const addUsd = (a: number, b: number) => toUsd(toNanoUsd(a) + toNanoUsd(b))

/** Sums the rows that agree in `by`. */
export class Grouping {
  private readonly by: ReadonlyArray<Group>
  private readonly sums = new Map<string, Sum>()

  constructor(by: ReadonlyArray<Group>) {
    this.by = by
  }

  /** In the order of the columns in `by`. */
  get rows(): Array<GroupedRow> {
    return [...this.sums.keys()].toSorted().map((key) => this.sums.get(key)!)
  }

  add(rows: ReadonlyArray<GroupedRow>): this {
    for (const row of rows) {
      const sum = this.sumFor(row)
      sum.spentUsd = addUsd(sum.spentUsd, row.spentUsd)
      sum.unconfirmedUsd = addUsd(sum.unconfirmedUsd, row.unconfirmedUsd)
      sum.tokens += row.tokens
      sum.modelCalls += row.modelCalls
    }
    return this
  }

  private sumFor(row: GroupedRow): Sum {
    const key = keyOf(...this.by.map((group) => row[group] ?? ""))
    if (!this.sums.has(key)) {
      const labels = Object.fromEntries(this.by.map((group) => [group, row[group]]))
      this.sums.set(key, Object.assign(labels, { spentUsd: 0, unconfirmedUsd: 0, tokens: 0, modelCalls: 0 }))
    }
    return this.sums.get(key)!
  }
}

export const regroup = (rows: ReadonlyArray<GroupedRow>, by: ReadonlyArray<Group>): Array<GroupedRow> =>
  new Grouping(by).add(rows).rows
