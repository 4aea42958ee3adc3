import { clients, readAll } from "../test/support/clients.ts"
import { nickelOf, startProvider } from "../test/support/provider.ts"

const billOf = async (shield, { connect, model }, call) => {
  const provider = await startProvider()
  await shield.session({ limits: { usd: 1 } }, (session) => {
    const client = connect(provider.url, session.fetch, model)
    return Promise.allSettled(Array.from({ length: 200 }, () => call(client)))
  })
  await provider[Symbol.asyncDispose]()
  return provider.billedUsd()
}

/** What a provider bills for 200 concurrent calls of $0.05 under a $1 cap, over every client, whole and streamed. */
export const measureBursts = async (shield) => {
  const rows = []
  for (const limited of [true, false]) {
    const bills = []
    for (const sdk of clients.filter(({ needsLimit }) => limited || !needsLimit)) {
      const limit = limited ? nickelOf(sdk.model) : undefined
      bills.push(await billOf(shield, sdk, (client) => client.ask(limit)))
      bills.push(await billOf(shield, sdk, (client) => readAll(client.stream(limit))))
    }
    const burst = `${limited ? "with" : "without"} an output limit`
    const ofCap = { unit: "¢", theirs: 100, baseline: "the cap" }
    rows.push(
      { measure: `Highest bill, ${burst}`, ours: Math.max(...bills) * 100, ...ofCap, target: "≤ 1" },
      {
        measure: `Lowest bill, ${burst}`,
        ours: Math.min(...bills) * 100,
        ...ofCap,
        target: limited ? "≥ 0.9" : "≥ 0.8"
      }
    )
  }
  return rows
}
