/** What a client asks of its accounts between steps. */
import * as Effect from "effect/Effect"
import { toLimits } from "../../protocol/figures.ts"
import { Refused, refused } from "../../protocol/problems.ts"
import { bareClient, leaseMillisOf, noSuchHold, type Teller } from "../teller.ts"
import { type Handlers, own } from "./handler.ts"
import { killIn } from "./reserve.ts"

const hasEnded = { error: "Conflict", message: "That hold has ended." }

export const leaseHandlers = (teller: Teller): Handlers<"renew" | "look"> => ({
  renew: Effect.fnUntraced(function* ({ id, lease, leaseSeconds, accounts, running }, key) {
    const known = id === undefined ? undefined : yield* teller.clientOf(key, id)
    if (id !== undefined && !known) return yield* noSuchHold(id)
    if (!known && !(lease && accounts))
      return yield* refused("InvalidOptions", "Give the id of a hold, or a lease and its accounts.")
    const client = known ?? bareClient(key, lease!, accounts!)
    yield* own(key, ...client.accounts)
    const leaseMillis = known && leaseSeconds === undefined ? known.leaseMillis : leaseMillisOf(leaseSeconds)
    const { result, news } = yield* teller.run(key, { ...client, leaseMillis }, known ? [id!] : [], true, (counter) => {
      if (known) return counter.find(id!)?.ended ? hasEnded : killIn(counter)
      if (running) for (const tab of counter.tabs) tab.running = running[accounts!.indexOf(tab.name)] ?? 0
      return undefined
    })
    return result ? yield* new Refused({ ...result, ...news }) : news
  }),
  look: Effect.fnUntraced(function* ({ accounts, enclosing }, key) {
    yield* own(key, ...accounts)
    const outer = enclosing === undefined ? undefined : yield* teller.clientOf(key, enclosing)
    // No client can give its lease this name.
    const alone = bareClient(key, "(look)", accounts)
    const client = outer ? { ...outer, around: [enclosing!, ...outer.around], accounts: alone.accounts } : alone
    const { result, news } = yield* teller.run(key, client, [], true, (counter) => counter.room())
    return {
      room: { free: toLimits(result.free), left: toLimits(result.left), whole: toLimits(result.whole) },
      ...news
    }
  })
})
