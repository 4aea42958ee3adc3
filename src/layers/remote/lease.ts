/** Keeps this process's holds open on the gateway, and tells it of operations that have outlived theirs. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { MAX_BATCH } from "../../protocol/messages.ts"
import type { GatewayClient } from "./client.ts"

/** Two renewals can fail before a lease runs out. */
const RENEWALS_PER_LEASE = 3

const count = (counts: Map<string, number>, name: string, change: number): void =>
  void counts.set(name, (counts.get(name) ?? 0) + change)

export class Lease {
  /** What each request for a hold says of it. */
  readonly fields: { readonly lease: string; readonly leaseSeconds: number }
  private readonly gateway: GatewayClient
  private readonly holds = new Map<string, number>()
  /** A count of 0 stays until the gateway has it. */
  private readonly lingering = new Map<string, number>()
  private readonly inOrder = Semaphore.makeUnsafe(1)
  private isUntold = false
  private timer: NodeJS.Timeout | undefined

  constructor(gateway: GatewayClient, leaseMillis: number) {
    this.gateway = gateway
    this.fields = { lease: gateway.accounts.writer, leaseSeconds: leaseMillis / 1000 }
  }

  /** A hold must not end before this has, or a kill would be confirmed while its operation runs on. */
  get flush(): Effect.Effect<void> {
    return Effect.suspend(() => (this.lingering.size > 0 ? this.inOrder.withPermit(this.tellLingering) : Effect.void))
  }

  get hasStillRunning(): boolean {
    return [...this.lingering.values()].some((running) => running > 0)
  }

  countHold(accounts: ReadonlyArray<{ readonly name: string }>, change: 1 | -1): void {
    for (const { name } of accounts) {
      count(this.holds, name, change)
      if (this.holds.get(name) === 0) this.holds.delete(name)
    }
    this.keepUp()
  }

  countStillRunning(name: string, change: 1 | -1): void {
    count(this.lingering, name, change)
    this.isUntold = true
    Effect.runFork(this.flush)
    this.keepUp()
  }

  close(): void {
    clearInterval(this.timer)
  }

  private get tellLingering(): Effect.Effect<void> {
    return Effect.suspend(() => {
      if (!this.isUntold) return Effect.void
      this.isUntold = false
      const tell = (counts: ReadonlyArray<readonly [string, number]>) => {
        const [accounts, running] = Arr.unzip(counts)
        return Effect.map(
          this.gateway.call("renew", { ...this.fields, lease: `${this.fields.lease}.lingering`, accounts, running }),
          () => {
            for (const [name, flush] of counts)
              if (flush === 0 && this.lingering.get(name) === 0) this.lingering.delete(name)
          }
        )
      }
      return Effect.ignore(Effect.forEach(Arr.chunksOf(this.lingering, MAX_BATCH), tell))
    })
  }

  private keepUp(): void {
    this.timer ??= setInterval(
      () => {
        if (this.holds.size + this.lingering.size === 0) return void (this.timer = void clearInterval(this.timer))
        this.isUntold = this.lingering.size > 0
        Effect.runFork(this.flush)
        for (const accounts of Arr.chunksOf(this.holds.keys(), MAX_BATCH))
          Effect.runFork(
            Effect.map(this.gateway.call("renew", { ...this.fields, accounts }), (news) =>
              this.gateway.applyUpdates(news)
            )
          )
      },
      (this.fields.leaseSeconds * 1000) / RENEWALS_PER_LEASE
    ).unref()
  }
}
