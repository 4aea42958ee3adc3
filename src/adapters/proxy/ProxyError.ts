import * as Data from "effect/Data"

/** A request that the proxy answers by itself, with an error that is not one of the guard's stops. */
export class ProxyError extends Data.TaggedError("ProxyError")<{
  readonly status: number
  readonly message: string
  /** The guard reads this to tell whether a request that failed was ever sent. */
  readonly cause?: unknown
}> {}
