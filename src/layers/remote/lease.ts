/** Keeps this process's holds open on the gateway, and reports operations that still run after their step has ended. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { MAX_BATCH } from "../../protocol/messages.ts"
import { RENEWALS_PER_LEASE } from "../fleet/leaseRenewal.ts"
import { makeRepeater, type Repeater } from "../repeater.ts"
import type { GatewayClient } from "./client.ts"

const count = (counts: Map<string, number>, name: string, change: number): void =>
  void counts.set(name, (counts.get(name) ?? 0) + change)

export class Lease {
  /** Sent with each request for a hold. */
  readonly fields: { readonly lease: string; readonly leaseSeconds: number }
  private readonly gateway: GatewayClient
  /** Open holds, by account. */
  private readonly holds = new Map<string, number>()
  /** Operations that have outlived their step, by account. A count of 0 stays until the gateway has it. */
  private readonly stillRunning = new Map<string, number>()
  private readonly inOrder = Semaphore.makeUnsafe(1)
  private readonly renewals: Repeater
  private mustReport = false

  constructor(gateway: GatewayClient, leaseMillis: number) {
    this.gateway = gateway
    this.fields = { lease: gateway.accounts.writer, leaseSeconds: leaseMillis / 1000 }
    this.renewals = makeRepeater(
      Effect.sync(() => this.renew()),
      { everyMillis: leaseMillis / RENEWALS_PER_LEASE, isNeeded: () => this.holds.size + this.stillRunning.size > 0 }
    )
  }

  /** Reports the operations that still run. It must come before a settle, or a kill would be confirmed too early. */
  get flush(): Effect.Effect<void> {
    const report = Effect.suspend(() => this.reportStillRunning())
    return Effect.suspend(() => (this.stillRunning.size > 0 ? this.inOrder.withPermit(report) : Effect.void))
  }

  get hasStillRunning(): boolean {
    return [...this.stillRunning.values()].some((running) => running > 0)
  }

  countHold(accounts: ReadonlyArray<{ readonly name: string }>, change: 1 | -1): void {
    for (const { name } of accounts) {
      count(this.holds, name, change)
      if (this.holds.get(name) === 0) this.holds.delete(name)
    }
    this.renewals.start()
  }

  countStillRunning(name: string, change: 1 | -1): void {
    count(this.stillRunning, name, change)
    this.mustReport = true
    Effect.runFork(this.flush)
    this.renewals.start()
  }

  close(): void {
    this.renewals.close()
  }

  private reportStillRunning(): Effect.Effect<void> {
    if (!this.mustReport) return Effect.void
    this.mustReport = false
    // They have a lease of their own, with no holds in it.
    const fields = { ...this.fields, lease: `${this.fields.lease}.lingering` }
    const report = (counts: ReadonlyArray<readonly [string, number]>) => {
      const [accounts, running] = Arr.unzip(counts)
      return Effect.map(this.gateway.call("renew", { ...fields, accounts, running }), () => {
        for (const [name, reported] of counts)
          if (reported === 0 && this.stillRunning.get(name) === 0) this.stillRunning.delete(name)
      })
    }
    return Effect.ignore(Effect.forEach(Arr.chunksOf(this.stillRunning, MAX_BATCH), report))
  }

  /** Nothing is awaited, so that a request which hangs does not delay the next renewal. */
  private renew(): void {
    const { gateway, fields } = this
    this.mustReport = this.stillRunning.size > 0
    Effect.runFork(this.flush)
    for (const accounts of Arr.chunksOf(this.holds.keys(), MAX_BATCH))
      Effect.runFork(Effect.map(gateway.call("renew", { ...fields, accounts }), (reply) => gateway.applyUpdates(reply)))
  }
}
