import { call } from "../api.ts"
import { count } from "../format.ts"
import { linkTo } from "../route.ts"
import { Ago, Card, Pending, Text } from "../ui/components.tsx"
import { usePolling } from "../ui/hooks.ts"
import { whyOf } from "./why.ts"

const SHOWN = 6

export const Stops = ({ account }: { readonly account?: string }) => {
  const query = usePolling(() => call("stops", { account, limit: SHOWN }), `${account}`, 2000)
  return (
    <Card title="Recent stops" aside={<a href={linkTo("receipts", { kind: "stops", agent: account })}>All</a>}>
      <Pending query={query} />
      {query.value?.length === 0 && <p class="quiet">Nothing has been stopped lately.</p>}
      <ul class="stops">
        {query.value?.map(({ first, last, times }) => (
          <li key={`${last.agent} ${whyOf(last)}`}>
            <a class="last" href={linkTo("session", { receipt: last.index })}>
              <strong>
                <Text>{last.agent ?? ""}</Text>
              </strong>
              <Ago at={last.at} />
              <small>
                <Text>{whyOf(last)}</Text>
              </small>
            </a>
            {times > 1 && (
              <small>
                {count(times)} times since <a href={linkTo("session", { receipt: first.index })}>the first</a>,{" "}
                <Ago at={first.at} />
              </small>
            )}
          </li>
        ))}
      </ul>
    </Card>
  )
}
