import * as Effect from "effect/Effect"
import { failed } from "../../domain/log/errors.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { Audit } from "../../services/Audit.ts"
import { MAX_UNWRITTEN_STOPS } from "../audit/audit.ts"
import type { GatewayClient } from "./client.ts"

const mayFail = { expected: ["AuditFailed"] as const }

export const remoteAudit = (
  gateway: GatewayClient,
  awaitWrites: Effect.Effect<void, GuardUnavailable>
): Audit["Service"] => {
  const { retryQueue } = gateway
  let dropped = 0

  return {
    record: (decision) => Effect.asVoid(gateway.call("decisions", { receipts: [decision] })),
    recordStop: (decision) =>
      Effect.suspend(() => {
        if (decision.reason === "GuardUnavailable") return Effect.void
        if (retryQueue.backlog >= MAX_UNWRITTEN_STOPS) return Effect.sync(() => void dropped++)
        const written = retryQueue.deliver("decisions", { receipts: [gateway.withFreeId(decision)], dropped })
        dropped = 0
        return Effect.ignore(written)
      }),
    list: (query) => Effect.andThen(awaitWrites, gateway.call("receipts", query)),
    chain: (receipt) => Effect.andThen(awaitWrites, gateway.call("chain", { receipt }, mayFail)),
    state: () => Effect.andThen(awaitWrites, gateway.call("log", {})),
    leaves: (span) => gateway.call("leaves", span),
    prove: (receipt) => Effect.andThen(awaitWrites, gateway.call("prove", { receipt }, mayFail)),
    proveConsistency: (earlier, size) => gateway.call("consistency", { earlier, size }, mayFail),
    prune: (beforeMillis) => Effect.map(gateway.call("prune", { beforeMillis }, mayFail), ({ pruned }) => pruned),
    rotate: ({ to, lost }) =>
      to
        ? Effect.fail(failed("A private key is never sent to a gateway. Run this on the gateway's own store."))
        : Effect.map(gateway.call("rotate", { lost }, { ...mayFail, once: true }), ({ key }) => key)
  }
}
