import * as Predicate from "effect/Predicate"
import { MAX_REASON_LENGTH } from "../fleet/options.ts"
import * as Check from "../options/validation.ts"
import type { Answer, ApprovalRequest } from "./request.ts"

type Reply = boolean | Answer | undefined | void

export interface ApprovalOptions {
  /**
   * Decides in this process, while the step waits. If it returns nothing, the request stays open for others to decide.
   * If it throws or returns anything but an answer, the step is blocked with `ApprovalRequired`. `signal` aborts once no
   * step is waiting.
   */
  readonly handler?: ((request: ApprovalRequest, signal: AbortSignal) => Reply | PromiseLike<Reply>) | undefined
  /**
   * Makes the step wait for `breakwater approve` or `shield.approve`. A deadline or a kill withdraws the request. If the
   * session's body ends first, as when one call under `Promise.all` is rejected, the request stands for the next try.
   */
  readonly wait?: boolean | undefined
  /** How long a request waits for its answer, and then how long the answer is valid. By default 1 hour. */
  readonly expiresIn?: Check.TimeSpan | undefined
}

export const approvalsField = Check.group({
  handler: Check.callback,
  wait: Check.flag,
  expiresIn: Check.timeSpanBetween("1 millis", "365 days")
})

export const checkAnswer = Check.validator("answer", {
  approved: Check.flag,
  reason: Check.option(
    `a text of up to ${MAX_REASON_LENGTH} characters`,
    (reason) => Predicate.isString(reason) && reason.length <= MAX_REASON_LENGTH
  ),
  by: Check.name
})

export const checkRequestId = Check.validator("arguments", { id: Check.name })
