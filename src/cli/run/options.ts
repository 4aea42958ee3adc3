import type { Limits } from "../../domain/options/session.ts"

/** The flags of `breakwater run`. Times are in milliseconds. */
export interface RunOptions {
  readonly command: ReadonlyArray<string>
  readonly limits: Omit<Limits, "duration"> & { readonly duration: number | undefined }
  readonly agent: string | undefined
  readonly policy: string | undefined
  readonly prices: string | undefined
  readonly store: string | undefined
  readonly shadow: boolean
  readonly allowanceUsd: number | undefined
  readonly allowanceTokens: number | undefined
  readonly polling: ReadonlyArray<string> | undefined
  readonly allowLoops: boolean
  readonly pauseMillis: number
  readonly askMillis: number
  readonly upstreams: ReadonlyArray<string>
  readonly report: string | undefined
}
