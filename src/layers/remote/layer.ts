/** The services that keep state, for a process that has a gateway's address and a key, and no store. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Accounts } from "../../services/Accounts.ts"
import { Approvals } from "../../services/Approvals.ts"
import { Audit } from "../../services/Audit.ts"
import { Budget } from "../../services/Budget.ts"
import { Clock } from "../../services/Clock.ts"
import { KillSwitch } from "../../services/KillSwitch.ts"
import { Policy } from "../../services/Policy.ts"
import { Telemetry } from "../../services/Telemetry.ts"
import { makeApprovals } from "../approvals/approvals.ts"
import { beforeExit } from "../atExit.ts"
import { awaitLastOperations, warnOfUnwritten } from "../fleet/leaseRenewal.ts"
import { makeNotifier } from "../fleet/notifier.ts"
import type { Settings } from "../settings.ts"
import type { GatewayLocation } from "../store/location.ts"
import { remoteAudit } from "./audit.ts"
import { remoteBudget } from "./budget.ts"
import { GatewayClient } from "./client.ts"
import { Connection } from "./connection.ts"
import { remoteTelemetry } from "./events.ts"
import { remoteApprovalStore, remotePolicy } from "./firewall.ts"
import { remoteAccounts, remoteKillSwitch } from "./fleet.ts"
import { KillWatch } from "./killWatch.ts"
import { Lease } from "./lease.ts"

export const layerRemote = (settings: Settings<GatewayLocation>) =>
  Layer.effectContext(
    Effect.gen(function* () {
      const now = Effect.provideContext((yield* Clock).wallMillis, yield* Effect.context<never>())
      const gateway = new GatewayClient(new Connection(settings), yield* makeNotifier(settings), yield* now)
      const [lease, watch] = [new Lease(gateway, settings.leaseMillis), new KillWatch(gateway)]
      yield* Effect.addFinalizer(() =>
        Effect.sync(() => [watch, lease, gateway.retryQueue, gateway.connection].forEach((part) => part.close()))
      )
      const telemetry = yield* remoteTelemetry(gateway)
      yield* Effect.addFinalizer(() =>
        awaitLastOperations(() => lease.hasStillRunning).pipe(
          Effect.andThen(lease.flush),
          Effect.andThen(gateway.retryQueue.flush),
          Effect.catch(warnOfUnwritten)
        )
      )

      yield* beforeExit(() => gateway.retryQueue.backlog > 0, Effect.catch(gateway.retryQueue.flush, warnOfUnwritten))

      return Context.make(Budget, remoteBudget(gateway, lease)).pipe(
        Context.add(Accounts, remoteAccounts(gateway, lease)),
        Context.add(KillSwitch, remoteKillSwitch(gateway, lease, watch)),
        Context.add(Policy, remotePolicy(gateway, settings.hasOwnPolicy ? settings.policy : undefined)),
        Context.add(Approvals, makeApprovals(remoteApprovalStore(gateway), settings, now)),
        Context.add(Audit, remoteAudit(gateway)),
        Context.add(Telemetry, telemetry)
      )
    })
  )
