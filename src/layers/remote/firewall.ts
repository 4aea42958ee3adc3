/** The policy and approvals, through a gateway. */
import * as Effect from "effect/Effect"
import { strictest } from "../../domain/firewall/policy/decision.ts"
import { approvalNotice } from "../../domain/fleet/notices.ts"
import { plainData } from "../../domain/util/plainData.ts"
import type { HistoryKey, HistoryStore } from "../../services/Histories.ts"
import type { Policy } from "../../services/Policy.ts"
import type { ApprovalStore } from "../approvals/approvalStore.ts"
import type { GatewayClient } from "./client.ts"

/** A program's own policy can only tighten the gateway's. */
export const remotePolicy = (gateway: GatewayClient, own: Policy["Service"] | undefined): Policy["Service"] => ({
  decide: Effect.fnUntraced(function* (call) {
    const { tool, agent, kinds, annotations, parameters, cwd, history } = call
    const args = plainData(call.args)
    if (args === undefined)
      return yield* gateway.connection.failure("cannot be sent arguments that are so many or so deep")
    const verdict = yield* gateway.call(
      "verdict",
      { tool, agent, kinds, annotations, parameters, cwd, history, args },
      { expected: ["QuotaExceeded"] }
    )
    if (!own) return verdict
    const local = yield* own.decide(call)
    return { ...strictest(verdict, local), policy: `${verdict.policy} ${local.policy}` }
  })
})

export const remoteHistory = (gateway: GatewayClient, key: HistoryKey): HistoryStore => ({
  isLocal: false,
  read: gateway.call("history", key),
  replace: (revision, next) => gateway.call("replaceHistory", { ...key, revision, next }, { once: true })
})

export const remoteApprovalStore = (gateway: GatewayClient): ApprovalStore => ({
  claim: (claim) =>
    Effect.map(gateway.call("claim", claim, { once: true }), (status) => {
      if (status._tag !== "Pending") return status
      if (status.request.receiptId === claim.receipt.id) gateway.notifier.post(approvalNotice(status.request))
      // A repeated reply has no arguments, since the gateway keeps no second copy of them.
      return { ...status, request: { ...status.request, args: claim.args } }
    }),
  // The route keeps the name `giveBack`.
  release: (grant) => Effect.ignore(gateway.call("giveBack", { ...grant, agent: grant.agent! })),
  withdraw: ({ id, agent }) => Effect.ignore(gateway.call("withdraw", { id, agent: agent! })),
  stillPending: (ids) => gateway.call("stillPending", { ids }),
  pending: gateway.call("approvals", {}),
  decide: (id, { approved, reason, by }) =>
    gateway.call(approved ? "approve" : "reject", { id, reason, by }, { expected: ["NotPending"], once: true })
})
