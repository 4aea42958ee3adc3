/** The services that keep state, for a process that has a gateway's address and a key, and no store. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Accounts } from "../../services/Accounts.ts"
import { Approvals } from "../../services/Approvals.ts"
import { Audit } from "../../services/Audit.ts"
import { Budget } from "../../services/Budget.ts"
import { Histories } from "../../services/Histories.ts"
import { KillSwitch } from "../../services/KillSwitch.ts"
import { Policy } from "../../services/Policy.ts"
import { Telemetry } from "../../services/Telemetry.ts"
import { makeApprovals } from "../approvals/approvals.ts"
import { makeBudget } from "../budget.ts"
import { drainOnClose } from "../fleet/drain.ts"
import { makeNotifier } from "../notices/notifier.ts"
import type { Settings } from "../settings.ts"
import { makeStoreClock } from "../store/clock.ts"
import type { GatewayLocation } from "../store/location.ts"
import { remoteAudit } from "./audit.ts"
import { GatewayClient } from "./client.ts"
import { Connection } from "./connection.ts"
import { remoteTelemetry } from "./events.ts"
import { remoteApprovalStore, remoteHistory, remotePolicy } from "./firewall.ts"
import { remoteAccounts, remoteKillSwitch } from "./fleet.ts"
import { makeKillWatch } from "./killWatch.ts"
import { Lease } from "./lease.ts"
import { remoteNamedAccounts } from "./namedAccounts.ts"

export const layerRemote = (settings: Settings<GatewayLocation>) =>
  Layer.effectContext(
    Effect.gen(function* () {
      const clock = yield* makeStoreClock
      const gateway = new GatewayClient(new Connection(settings), yield* makeNotifier(settings), yield* clock.now)
      const { connection, retryQueue } = gateway
      const [lease, killWatch] = [new Lease(gateway, settings.leaseMillis), makeKillWatch(gateway)]
      yield* Effect.addFinalizer(() =>
        Effect.sync(() => [killWatch, lease, retryQueue, connection].forEach((part) => part.close()))
      )
      const telemetry = yield* remoteTelemetry(gateway)
      const awaitWrites = yield* drainOnClose(connection, {
        flush: Effect.andThen(lease.flush, retryQueue.flush),
        hasUnwritten: () => retryQueue.backlog > 0,
        hasRunningOperations: () => lease.hasStillRunning
      })

      return Context.make(Budget, makeBudget(remoteNamedAccounts(gateway, lease))).pipe(
        Context.add(Accounts, remoteAccounts(gateway, awaitWrites)),
        Context.add(KillSwitch, remoteKillSwitch(gateway, lease, killWatch.watch)),
        Context.add(Policy, remotePolicy(gateway, settings.hasOwnPolicy ? settings.policy : undefined)),
        Context.add(Histories, (key) => remoteHistory(gateway, key)),
        Context.add(Approvals, makeApprovals(remoteApprovalStore(gateway), settings, clock)),
        Context.add(Audit, remoteAudit(gateway, awaitWrites)),
        Context.add(Telemetry, telemetry)
      )
    })
  )
