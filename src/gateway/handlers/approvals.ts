/** The requests for approval, as a person finds and decides them. */
import { chunksOf } from "effect/Array"
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import { type Key, labelOf, mayUse } from "../../domain/access/key.ts"
import { wasKilled } from "../../domain/approvals/lifecycle.ts"
import { linesOf } from "../../domain/approvals/lines.ts"
import { accountsOf, approvalIn, approvalName, requestOf, shownIn, shownName } from "../../domain/approvals/record.ts"
import type { AnswerOptions, ApprovalRequest } from "../../domain/approvals/request.ts"
import { inQuotes } from "../../domain/util/text.ts"
import { approvalStore } from "../../layers/approvals/approvalStore.ts"
import { FleetParts } from "../../layers/fleet/parts.ts"
import { refused } from "../../protocol/problems.ts"
import type { Handlers } from "./handler.ts"

/** Arguments can be megabytes, so a list reads no more of them than it needs. */
const READ_AT_ONCE = 25

const answerOf = ({ reason, by }: AnswerOptions, key: Key): AnswerOptions => ({
  reason,
  by: by === undefined ? labelOf(key) : `${by.slice(0, 200)}, with ${labelOf(key)}`
})

const mentions = (request: ApprovalRequest, search: string): boolean => {
  const { id, agent, accounts = [], runId, tool, rule, reason, cwd, args } = request
  const texts = [id, agent, ...accounts, runId, tool, rule, reason, cwd, ...linesOf(args).flat()]
  return texts.some((text) => text?.toLowerCase().includes(search.toLowerCase()))
}

export const approvalHandlers: Handlers<"approvals" | "approval" | "approve" | "reject"> = {
  approvals: Effect.fnUntraced(function* ({ agent, search, limit = Infinity }, key) {
    const { waiting, withArguments } = approvalStore(yield* FleetParts)
    const candidates = (yield* waiting)
      .filter((approval) => mayUse(key, approval.agent ?? ""))
      .filter((approval) => agent === undefined || accountsOf(approval).includes(agent))
    const found: Array<ApprovalRequest> = []
    for (const slice of chunksOf(candidates, READ_AT_ONCE)) {
      if (found.length >= limit) break
      const requests = yield* Effect.andThen(Effect.yieldNow, withArguments(slice))
      found.push(...requests.filter((request) => !search || mentions(request, search)))
    }
    return found.slice(0, limit)
  }),
  approval: Effect.fnUntraced(function* (input) {
    const [{ access }, id] = [yield* FleetParts, input.id.trim().toLowerCase()]
    const names = /^[\da-f]+$/.test(id) ? [approvalName(id), shownName(id)] : []
    const [approval, shown] = yield* access.read(
      [],
      ({ items }) => [approvalIn(items, id), shownIn(items, id)] as const,
      {
        names
      }
    )
    if (!approval)
      return yield* refused(
        "NotFound",
        `There is no request ${inQuotes(input.id)}. One that has ended is kept for a week.`
      )
    // A kill or an expiry is written only when the request is next touched.
    const state = yield* access.read(accountsOf(approval), (copy) => {
      if (wasKilled(copy, approval)) return "withdrawn"
      return approval.state === "pending" && approval.expiresAtMillis <= copy.nowMillis ? "expired" : approval.state
    })
    const request = requestOf(approval, state === "pending" && shown ? shown : { args: null })
    return { request, state, by: approval.by, note: approval.note }
  }),
  approve: (input, key) => Fleet.approve(input.id, answerOf(input, key)),
  reject: (input, key) => Fleet.reject(input.id, answerOf(input, key))
}
