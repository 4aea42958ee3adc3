/** What a client asks of its accounts between steps. */
import * as Effect from "effect/Effect"
import { toLimits } from "../../protocol/amounts.ts"
import { Refused, refused } from "../../protocol/problems.ts"
import { type Handlers, authorize } from "../handlers/handler.ts"
import { bareClient, leaseMillisOf, noSuchHold, type GatewayBudget } from "./gatewayBudget.ts"
import { killIn } from "./reserve.ts"

const hasEnded = { error: "Conflict", message: "That hold has ended." }

export const leaseHandlers = (budget: GatewayBudget): Handlers<"renew" | "look"> => ({
  renew: Effect.fnUntraced(function* ({ id, lease, leaseSeconds, accounts, running }, key) {
    const known = id === undefined ? undefined : yield* budget.clientOf(key, id)
    if (id !== undefined && !known) return yield* noSuchHold(id)
    if (!known && !(lease && accounts))
      return yield* refused("InvalidOptions", "Give the id of a hold, or a lease and its accounts.")
    const client = known ?? bareClient(key, lease!, accounts!)
    yield* authorize(key, ...client.accounts)
    const leaseMillis = known && leaseSeconds === undefined ? known.leaseMillis : leaseMillisOf(leaseSeconds)
    const { result, updates } = yield* budget.run(
      key,
      { ...client, leaseMillis },
      known ? [id!] : [],
      true,
      (loaded) => {
        if (known) return loaded.find(id!)?.ended ? hasEnded : killIn(loaded)
        if (running) for (const account of loaded.all) account.running = running[accounts!.indexOf(account.name)] ?? 0
        return undefined
      }
    )
    return result ? yield* new Refused({ ...result, ...updates }) : updates
  }),
  look: Effect.fnUntraced(function* ({ accounts, enclosing }, key) {
    yield* authorize(key, ...accounts)
    const outer = enclosing === undefined ? undefined : yield* budget.clientOf(key, enclosing)
    // No client can give its lease this name.
    const alone = bareClient(key, "(look)", accounts)
    const client = outer ? { ...outer, around: [enclosing!, ...outer.around], accounts: alone.accounts } : alone
    const { result, updates } = yield* budget.run(key, client, [], true, (loaded) => loaded.room())
    return {
      room: { free: toLimits(result.free), left: toLimits(result.left), whole: toLimits(result.whole) },
      ...updates
    }
  })
})
