/** Spend for any period, with the figures of `breakwater report`. */
import type { Group, GroupedRow } from "../../../domain/fleet/report.ts"
import { call, textOf } from "../api.ts"
import { count, dollars, now } from "../format.ts"
import { linkTo, type Route, setFilters } from "../route.ts"
import { Card, Empty, ErrorMessage, Pending, Stat, Text } from "../ui/components.tsx"
import { download } from "../ui/download.ts"
import { ChoiceFilter, chosen, DateFilter, SearchFilter } from "../ui/filters.tsx"
import { useAction, useQuery } from "../ui/hooks.ts"
import { TimeZones } from "../ui/TimeZones.tsx"
import { Chart, type Point } from "./Chart.tsx"

const DAY_MILLIS = 86_400_000
const MAX_CHART_DAYS = 3660

const groupings: Record<string, { readonly label: string; readonly by: ReadonlyArray<Group> }> = {
  "": { label: "By agent", by: ["agent"] },
  account: { label: "By account", by: ["account"] },
  model: { label: "By model", by: ["model"] },
  day: { label: "By day", by: ["day"] },
  "agent,model": { label: "By agent and model", by: ["agent", "model"] },
  "account,model": { label: "By account and model", by: ["account", "model"] },
  "day,agent,model": { label: "By day, agent and model", by: ["day", "agent", "model"] }
}

const headings: Record<Group, string> = { day: "Day", account: "Account", agent: "Agent", model: "Model" }

const dateOf = (millis: number): string => new Date(millis).toISOString().slice(0, 10)

/** A zone that is not known counts as UTC here, and the gateway then says what is wrong with it. */
const todayIn = (timeZone: string): string => {
  try {
    return new Date(now()).toLocaleDateString("sv", { timeZone })
  } catch {
    return dateOf(now())
  }
}

const periodsUpTo = (today: string) => {
  const monthStart = `${today.slice(0, 8)}01`
  const lastMonthEnd = dateOf(Date.parse(monthStart) - DAY_MILLIS)
  return {
    "This month": { since: monthStart, until: today },
    "Last month": { since: `${lastMonthEnd.slice(0, 8)}01`, until: lastMonthEnd },
    "30 days": { since: dateOf(Date.parse(today) - 29 * DAY_MILLIS), until: today }
  }
}

/** A point for each day, with or without spend. A very long period is drawn only from its first spend to its last. */
const pointsOf = (days: ReadonlyArray<GroupedRow>, since: string, until: string): Array<Point> => {
  const byDay = new Map(days.map((row) => [row.day, row]))
  const isLong = Date.parse(until) - Date.parse(since) > MAX_CHART_DAYS * DAY_MILLIS
  const [first, last] = (isLong ? [days[0]!.day!, days.at(-1)!.day!] : [since, until]).map(Date.parse) as [
    number,
    number
  ]
  return Array.from({ length: (last - first) / DAY_MILLIS + 1 }, (_, day) => {
    const millis = first + day * DAY_MILLIS
    const { spentUsd: usd = 0, unconfirmedUsd = 0 } = byDay.get(dateOf(millis)) ?? {}
    return { millis, usd, unconfirmedUsd }
  })
}

const Rows = ({ rows, by }: { readonly rows: ReadonlyArray<GroupedRow>; readonly by: ReadonlyArray<Group> }) => (
  <table class="report rows">
    <thead>
      <tr>
        {by.map((group) => (
          <th key={group} class="details">
            {headings[group]}
          </th>
        ))}
        {["Spent", "Unconfirmed", "Tokens", "Model calls"].map((heading) => (
          <th key={heading} class="figure">
            {heading}
          </th>
        ))}
      </tr>
    </thead>
    <tbody>
      {rows.map((row) => (
        <tr key={by.map((group) => row[group]).join("\n")}>
          {by.map((group) => (
            <th key={group} scope="row" class="details">
              <Text>{row[group] ?? "No model"}</Text>
            </th>
          ))}
          <td class="figure" data-label="Spent" title={`$${row.spentUsd}`}>
            {dollars(row.spentUsd)}
          </td>
          <td class="figure quiet" data-label="Unconfirmed">
            {dollars(row.unconfirmedUsd)}
          </td>
          <td class="figure quiet" data-label="Tokens">
            {count(row.tokens)}
          </td>
          <td class="figure quiet" data-label="Calls">
            {count(row.modelCalls)}
          </td>
        </tr>
      ))}
    </tbody>
  </table>
)

export const Report = ({ params }: { readonly params: Route["params"] }) => {
  const timeZone = params["zone"]?.trim() || "UTC"
  const periods = periodsUpTo(todayIn(timeZone))
  const { since, until } = { ...periods["This month"], ...params }
  const { by } = chosen(groupings, params["by"])
  const input = { since, until, timeZone, by: by.join(), account: params["account"]?.trim() || undefined }
  const query = useQuery(() => call("reportSummary", input), JSON.stringify(input), 0, 10_000)
  const { total, days = [], rows = [], count: groups = 0 } = query.value ?? {}

  const saving = useAction()
  const fileName = `spend ${since} to ${until} ${timeZone.replaceAll("/", "-")}.csv`
  const save = async () => download(fileName, [await textOf("reportCsv", input)])
  const period = `${since} to ${until}, ${timeZone}`
  return (
    <>
      <header class="title">
        <h1>Spend</h1>
        <div class="segments" role="group" aria-label="Period">
          {Object.entries(periods).map(([label, dates]) => (
            <button
              key={label}
              aria-pressed={dates.since === since && dates.until === until}
              onClick={() => setFilters(dates)}
            >
              {label}
            </button>
          ))}
        </div>
        <button class="push" disabled={saving.isBusy} onClick={() => saving.run(save)}>
          Download CSV
        </button>
      </header>
      <Card class="tools">
        <DateFilter params={params} name="since" label="From" fallback={since} />
        <DateFilter params={params} name="until" label="To" fallback={until} />
        <label class="inline">
          Time zone
          <SearchFilter params={params} name="zone" label="Time zone" placeholder="UTC" list="zones" />
        </label>
        <TimeZones id="zones" />
        <SearchFilter params={params} name="account" label="Agent or account" placeholder="Any account" />
        <ChoiceFilter params={params} name="by" label="Grouping" choices={groupings} />
      </Card>
      <ErrorMessage error={saving.error} />
      <Pending query={query} />
      {total === null && (
        <Card>
          <Empty title="Nothing was spent">
            From {period}. <a href={linkTo("spend")}>Clear the filters</a>
          </Empty>
        </Card>
      )}
      {total && (
        <>
          <dl class="stats">
            <Stat label="Spent" value={dollars(total.spentUsd)} note={period} />
            <Stat
              label="Unconfirmed"
              value={dollars(total.unconfirmedUsd)}
              note="charged at the most it can have cost"
            />
            <Stat label="Model calls" value={count(total.modelCalls)} note={`${count(total.tokens)} tokens`} />
          </dl>
          <Card title="Each day">
            <Chart daily points={pointsOf(days, since, until)} label={`Spend on each day from ${period}`} />
          </Card>
          <Card class="flush">
            <Rows rows={rows} by={by} />
            {by.includes("account") && (
              <p class="more quiet">
                A cost is listed under each account that it was charged to, so these rows can add up to more than was
                spent.
              </p>
            )}
            {groups > rows.length && (
              <p class="more quiet">
                {count(rows.length)} of {count(groups)} rows. The CSV has them all.
              </p>
            )}
          </Card>
        </>
      )}
    </>
  )
}
