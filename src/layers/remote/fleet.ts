/** The operator's side of named accounts, through a gateway. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { stopAfter } from "../../domain/fleet/admission.ts"
import { budgetFrom } from "../../domain/fleet/budget.ts"
import { killAllNotice, killNotice } from "../../domain/fleet/notices.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { inQuotes, shellWord } from "../../domain/util/text.ts"
import { toBudget } from "../../protocol/amounts.ts"
import { MAX_BATCH } from "../../protocol/messages.ts"
import type { Accounts } from "../../services/Accounts.ts"
import type { KillSwitch } from "../../services/KillSwitch.ts"
import { keptForLater, warnIfKept } from "../fleet/accounts.ts"
import type { GatewayClient } from "./client.ts"
import type { Lease } from "./lease.ts"
import { chargeOf, overrunIn } from "./namedAccounts.ts"
import type { RemoteAccount } from "./remoteAccount.ts"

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
        `Breakwater: ${inQuotes(agent)} keeps its budget. ${reply.failure.message} An operator can run: breakwater budget set ${shellWord(agent)}`
      )
      return status
    }, thenReload),
    setBudget: (agent, budget) => thenReload(gateway.call("setBudget", { agent, budget: toBudget(budget) })),
    setDefault: (pattern, budget) =>
      Effect.tap(
        budget
          ? gateway.call("setDefault", { pattern, budget: toBudget(budget) })
          : gateway.call("removeDefault", { pattern }, { once: true }),
        () => Effect.ignore(gateway.refresh([...gateway.accounts.watches.keys()]))
      ),
    defaults: gateway.call("defaults", {}),
    remove: (agent) => Effect.andThen(awaitWrites, gateway.call("remove", { agent }, change)),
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
    page: (query) => Effect.andThen(awaitWrites, gateway.call("agentPage", query)),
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
  const reload = (killed: ReadonlyArray<RemoteAccount>) =>
    Effect.ignore(Effect.forEach(Arr.chunksOf(killed, MAX_BATCH), (some) => gateway.refresh(some)))
  const killOf = (reason: string) => ({ reason, atMillis: Date.now() })

  return {
    kill: (agent, reason) =>
      Effect.tap(gateway.call("kill", { agent, reason }), () => {
        notifier.post(killNotice(agent, killOf(reason)))
        return reload([accounts.of(agent)])
      }),
    killAll: (reason) =>
      Effect.tap(gateway.call("killAll", { reason }), () => {
        notifier.post(killAllNotice(killOf(reason)))
        return reload([...accounts.watches.keys()])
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
