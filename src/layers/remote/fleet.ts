/** The operator's side of named accounts, through a gateway. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { stopAfter } from "../../domain/fleet/admission.ts"
import { killAllNotice, killNotice } from "../../domain/fleet/notices.ts"
import { budgetFrom } from "../../domain/fleet/operations.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { quote, shellWord } from "../../domain/util/text.ts"
import { toBudget } from "../../protocol/amounts.ts"
import type { Accounts } from "../../services/Accounts.ts"
import type { KillSwitch } from "../../services/KillSwitch.ts"
import { keptForLater, warnIfKept } from "../fleet/accounts.ts"
import type { GatewayClient } from "./client.ts"
import type { Lease } from "./lease.ts"
import { chargeOf, overrunIn } from "./namedAccounts.ts"

const ofKnown = { expected: ["UnknownAgent"] as const }
const change = { ...ofKnown, once: true }

export const remoteAccounts = (
  gateway: GatewayClient,
  awaitWrites: Effect.Effect<void, GuardUnavailable>
): Accounts["Service"] => {
  /** Reloads the account, so that this process's sessions do not use the old budget for even one step. */
  const thenReload = <E>(change: Effect.Effect<AgentStatus, E>) =>
    Effect.tap(change, ({ agent }) => {
      const account = gateway.accounts.of(agent)
      return gateway.accounts.watches.has(account) ? Effect.ignore(gateway.refresh([account])) : Effect.void
    })

  return {
    register: Effect.fnUntraced(function* (agent, budget) {
      const reply = yield* gateway.connection.request("register", { agent, budget: toBudget(budget) })
      if (Result.isSuccess(reply)) return yield* Effect.as(warnIfKept(reply.success, budgetFrom(budget)), reply.success)
      // A program that asks for more than its key allows still starts, with the budget that it has.
      const status = yield* Effect.mapError(gateway.call("agent", { agent }), () => gateway.errorOf(reply.failure, []))
      yield* Effect.logWarning(
        `Breakwater: ${quote(agent)} keeps its budget. ${reply.failure.message} An operator can run: breakwater budget set ${shellWord(agent)}`
      )
      return status
    }, thenReload),
    setBudget: (agent, budget) => thenReload(gateway.call("setBudget", { agent, budget: toBudget(budget) })),
    restoreBudget: (agent) => thenReload(gateway.call("restoreBudget", { agent }, change)),
    resetSpend: (agent) => thenReload(gateway.call("resetSpend", { agent }, change)),
    adjust: (agent, adjustment) => thenReload(gateway.call("adjust", { agent, ...adjustment }, change)),
    record: (agent, bill) =>
      Effect.suspend(() => {
        const account = gateway.accounts.of(agent)
        const entries = [{ id: newReceiptId(), agent, charge: chargeOf(bill) }]
        return Effect.match(
          gateway.retryQueue.deliver("usage", { entries }, (reply) => gateway.applyUpdates(Result.merge(reply))),
          {
            onFailure: keptForLater,
            onSuccess: (reply) =>
              Result.isFailure(reply)
                ? gateway.errorOf(reply.failure, [])
                : stopAfter(bill, account, overrunIn(reply.success.entries[0] ?? {}))
          }
        )
      }),
    statusOf: (agent) => Effect.andThen(awaitWrites, gateway.call("agent", { agent }, ofKnown)),
    status: Effect.andThen(awaitWrites, gateway.call("agents", {})),
    report: (options) => Effect.andThen(awaitWrites, gateway.call("report", options))
  }
}

export const remoteKillSwitch = (
  gateway: GatewayClient,
  lease: Lease,
  watch: KillSwitch["Service"]["watch"]
): KillSwitch["Service"] => {
  const { accounts, notifier } = gateway

  /** The kill is already durable. Reloading stops this process's own sessions before the caller goes on. */
  const reloadKilled = (statuses: ReadonlyArray<AgentStatus>) => {
    const names = new Set(statuses.map(({ agent }) => agent))
    const own =
      statuses.length === 1
        ? [accounts.of(statuses[0]!.agent)]
        : [...accounts.watches.keys()].filter(({ name }) => names.has(name))
    return own.length > 0 ? Effect.ignore(gateway.refresh(own)) : Effect.void
  }
  const killOf = (reason: string) => ({ reason, atMillis: Date.now() })

  return {
    kill: (agent, reason) =>
      Effect.tap(gateway.call("kill", { agent, reason }), (status) => {
        notifier.post(killNotice(agent, killOf(reason)))
        return reloadKilled([status])
      }),
    killAll: (reason) =>
      Effect.tap(gateway.call("killAll", { reason }), (statuses) => {
        notifier.post(killAllNotice(killOf(reason)))
        return reloadKilled(statuses)
      }),
    revive: (agent) => gateway.call("revive", { agent }, change),
    reviveAll: gateway.call("reviveAll", {}, { once: true }),
    isAlive: (agent) => Effect.map(gateway.call("isAlive", { agent }), ({ alive }) => alive),
    watch,
    stillRunning: (agent) => {
      lease.countStillRunning(agent, 1)
      return () => lease.countStillRunning(agent, -1)
    }
  }
}
