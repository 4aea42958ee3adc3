import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import { formatUsd } from "../../domain/money.ts"
import { inQuotes } from "../../domain/util/text.ts"
import { usage } from "../exit.ts"
import { agentArgument as agent, toggle } from "../flags.ts"
import { print } from "../root.ts"
import { inStore } from "../store.ts"

export const remove = Command.make(
  "remove",
  { agent, yes: toggle("yes", "Really remove it. This cannot be undone") },
  ({ agent, yes }) =>
    inStore(
      Effect.gen(function* () {
        const { lifetimeUsd } = yield* Fleet.statusOf(agent)
        const what = `${inQuotes(agent)}, with its budget, any kill and the history of its ${formatUsd(lifetimeUsd)}`
        if (!yes) return yield* usage(`This would remove ${what}, for good. Add --yes to do it.`)
        yield* print(yield* Fleet.remove(agent), () => `Removed ${what}. Its receipts stay until they are pruned.`)
      })
    )
).pipe(Command.withDescription("Remove an agent or shared account, and its history"))
