import { BoundedMap } from "../../domain/util/boundedMap.ts"

const MAX_BUCKETS = 50_000

/** A token bucket for each name. It refills at `perSecond`, and holds two seconds' worth of tokens. */
export class RateLimiter {
  private readonly perSecond: number
  private readonly buckets = new BoundedMap<string, { tokens: number; atMillis: number }>(MAX_BUCKETS)

  constructor(perSecond: number) {
    this.perSecond = perSecond
  }

  take(name: string): boolean {
    const [atMillis, burst] = [performance.now(), this.perSecond * 2]
    const bucket = this.buckets.get(name) ?? this.buckets.set(name, { tokens: burst, atMillis }).get(name)!
    bucket.tokens = Math.min(burst, bucket.tokens + ((atMillis - bucket.atMillis) * this.perSecond) / 1000)
    bucket.atMillis = atMillis
    if (bucket.tokens < 1) return false
    bucket.tokens--
    return true
  }
}
