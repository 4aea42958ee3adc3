/** Looks up API keys in a cache, which is reloaded whenever a key has been made or revoked. */
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { hashOf, type Key, KEYS, keysIn } from "../../domain/access/key.ts"
import { FLEET } from "../../domain/fleet/record.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { KEY_CACHE_MILLIS } from "../../layers/fleet/keys.ts"
import type { StoreAccess } from "../../layers/fleet/storeAccess.ts"

export class ApiKeyCache {
  private readonly access: StoreAccess
  private readonly localKeys: Map<string, Key>
  private readonly readLock = Semaphore.makeUnsafe(1)
  private byHash = new Map<string, Key>()
  private changes: number | undefined
  /** When the last successful read started. */
  private readAt = -Infinity
  private refreshedAt = 0
  private outage: { readonly failure: GuardUnavailable; readonly at: number } | undefined

  /** `localKeys` exist only in this process, and are never stored. */
  constructor(access: StoreAccess, localKeys: ReadonlyArray<Key>) {
    this.access = access
    this.localKeys = new Map(localKeys.map((key) => [key.hash, key]))
  }

  find(secret: string): Effect.Effect<Key | undefined, GuardUnavailable> {
    return /^bw_\w{73}$/.test(secret) ? this.findByHash(hashOf(secret)) : Effect.succeed(undefined)
  }

  /** Rechecks the key of an open stream. The key counts as valid during an outage, so the stream stays open. */
  isValid({ hash }: Key): Effect.Effect<boolean> {
    return Effect.match(this.findByHash(hash), { onFailure: () => true, onSuccess: (key) => key !== undefined })
  }

  private findByHash(hash: string): Effect.Effect<Key | undefined, GuardUnavailable> {
    return Effect.suspend(() => {
      if (this.localKeys.has(hash)) return Effect.succeed(this.localKeys.get(hash))
      const askedAt = performance.now()
      // An unknown key may have just been created, so it needs a fresh read.
      const neededAt = this.byHash.has(hash) ? askedAt - KEY_CACHE_MILLIS : askedAt
      if (this.readAt >= neededAt) {
        // Refresh in the background, so that a key in frequent use never waits for the store.
        if (askedAt - this.refreshedAt > KEY_CACHE_MILLIS / 2) {
          this.refreshedAt = askedAt
          Effect.runFork(this.readLock.withPermitsIfAvailable(1)(Effect.suspend(() => this.read())))
        }
        return Effect.succeed(this.byHash.get(hash))
      }
      const read = Effect.suspend(() => {
        if (this.outage && this.outage.at >= askedAt) return Effect.fail(this.outage.failure)
        return this.readAt >= neededAt ? Effect.void : this.read()
      })
      return Effect.map(this.readLock.withPermit(read), () => this.byHash.get(hash))
    })
  }

  private read(): Effect.Effect<void, GuardUnavailable> {
    const beganAt = performance.now()
    const load = Effect.map(
      this.access.read([], ({ items }) => keysIn(items), { collections: [KEYS] }),
      (keys) => {
        this.byHash = new Map(keys.filter(({ revokedAt }) => !revokedAt).map((key) => [key.hash, key]))
      }
    )
    return this.access
      .read([FLEET], ({ fleet }) => fleet.keyChanges)
      .pipe(
        Effect.tap((changes) => (changes === this.changes ? Effect.void : load)),
        Effect.map((changes) => {
          this.changes = changes
          this.readAt = beganAt
        }),
        Effect.tapError((failure) => Effect.sync(() => (this.outage = { failure, at: performance.now() })))
      )
  }
}
