/** Tool calls and approvals. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Struct from "effect/Struct"
import * as Guard from "../../adapters/Guard.ts"
import { type Key, mayUse } from "../../domain/access/key.ts"
import { countDecision, type Decided, quotaNames } from "../../domain/access/quota.ts"
import { exactData } from "../../domain/approvals/exact.ts"
import { MAX_SHOWN_MIB, shown } from "../../domain/approvals/shown.ts"
import { Block } from "../../domain/firewall/block.ts"
import { strictest } from "../../domain/firewall/policy/decision.ts"
import { approvalStore } from "../../layers/approvals/approvalStore.ts"
import { storedHistory } from "../../layers/fleet/histories.ts"
import type { FleetParts } from "../../layers/fleet/parts.ts"
import { tryTool } from "../../programs/plans/tool.ts"
import { Session } from "../../programs/state/Session.ts"
import { OutsideSessions, SessionHistory } from "../../programs/state/SessionHistory.ts"
import { refused } from "../../protocol/problems.ts"
import { Approvals } from "../../services/Approvals.ts"
import type { HistoryKey } from "../../services/Histories.ts"
import { Policy } from "../../services/Policy.ts"
import { type Handlers, authorize, spenderOf } from "./handler.ts"

type Names = "check" | "verdict" | "history" | "replaceHistory" | "claim" | "stillPending" | "giveBack" | "withdraw"

/** The rules of a key's own agent apply, whichever other agent it names. */
const forKey = (policy: Policy["Service"], { agent }: Key): Policy["Service"] => ({
  decide: (call) =>
    agent === undefined || agent === call.agent
      ? policy.decide(call)
      : Effect.zipWith(policy.decide(call), policy.decide({ ...call, agent }), strictest)
})

export const firewallHandlers = (parts: FleetParts): Handlers<Names> => {
  const count = (key: Key, kind: Decided) =>
    key.quota
      ? Effect.flatMap(
          parts.batch.run({ names: quotaNames(key) }, (copy) => countDecision(copy, key, kind)),
          (over) => over ?? Effect.void
        )
      : Effect.void

  const historyFor = ({ agent, id }: HistoryKey, key: Key) =>
    Effect.as(authorize(key, agent ?? key.agent), storedHistory(parts, { agent: agent ?? key.agent, id }))

  return {
    /** The caller runs the tool afterwards, so the step itself does nothing. */
    check: Effect.fnUntraced(function* (
      { tool, args, checkOnly, retryOf, agent: given, accounts: shared, runId, historyId = runId ?? "", ...options },
      key
    ) {
      const { agent } = yield* spenderOf(key, { agent: given, accounts: shared })
      yield* count(key, "others")
      if (checkOnly) {
        const checked = Guard.check(tool, args, { ...options, agent, retryOf })
        return yield* checked.pipe(
          Effect.updateService(Policy, (policy) => forKey(policy, key)),
          Effect.provideService(
            OutsideSessions,
            new SessionHistory(storedHistory(parts, { agent: key.agent ?? agent, id: historyId }))
          )
        )
      }
      const decided = () => Session.useSync(({ step }) => step!.decision!)
      const call = Guard.session(tryTool(tool, options, { parameters: [args], retryOf, isDelegated: true }, decided), {
        agent,
        accounts: shared,
        runId,
        historyId
      })
      // Inside the key's own agent, whose rules, budget and kill then apply too.
      const tried = yield* agent === (key.agent ?? agent) ? call : Guard.session(call, { agent: key.agent, historyId })
      if (Result.isSuccess(tried))
        return { ...Struct.omit(tried.success, ["challenge", "safePath"]), outcome: "allow" as const }
      const { blocked: _, safePath, ...block } = new Block(tried.failure)
      return { ...block, ...(safePath !== undefined && { safePath }) }
    }),
    verdict: Effect.fnUntraced(function* ({ args, agent, ...call }, key) {
      if (agent !== undefined) yield* authorize(key, agent)
      yield* count(key, "verdicts")
      return yield* Policy.use((policy) => forKey(policy, key).decide({ ...call, args, agent: agent ?? key.agent }))
    }),
    history: (input, key) => Effect.flatMap(historyFor(input, key), ({ read }) => read),
    replaceHistory: (input, key) =>
      Effect.flatMap(historyFor(input, key), ({ replace }) => replace(input.revision, input.next)),
    claim: Effect.fnUntraced(function* (claim, key) {
      const { agent, accounts: all } = yield* spenderOf(key, claim)
      const accounts = all.length > 1 ? all.filter((name) => name !== agent) : undefined
      const args = exactData(claim.args)
      if (args === undefined || JSON.stringify(args).length > 2 * MAX_SHOWN_MIB * 2 ** 20)
        return yield* refused("TooLarge", "The arguments are too large to show a person.")
      const receipt = { ...claim.receipt, agent, tool: claim.tool, outcome: "ask" as const, by: undefined }
      return yield* Approvals.use((approvals) =>
        approvals.claim({ ...claim, agent, accounts, args: shown(args), receipt })
      )
    }),
    stillPending: ({ ids }, key) => approvalStore(parts).stillPending(ids, (agent = "") => mayUse(key, agent)),
    giveBack: (request, key) =>
      Effect.andThen(
        authorize(key, request.agent),
        Approvals.use((approvals) => Effect.as(approvals.release(request), {}))
      ),
    withdraw: (request, key) =>
      Effect.andThen(
        authorize(key, request.agent),
        Approvals.use((approvals) => Effect.as(approvals.withdraw(request), {}))
      )
  }
}
