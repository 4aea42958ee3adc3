/** Approvals in a store. */
import * as Effect from "effect/Effect"
import * as Rules from "../../domain/approvals/lifecycle.ts"
import {
  approvalIn,
  approvalName,
  openIn,
  requestOf,
  collectionOf,
  shownIn,
  shownName
} from "../../domain/approvals/record.ts"
import { NotPending } from "../../domain/approvals/request.ts"
import { approvalNotice } from "../../domain/fleet/notices.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { Approvals } from "../../services/Approvals.ts"
import type { Fleet } from "../fleet/fleet.ts"

/** Where requests are kept: a store or a gateway. Waiting for an answer works the same on both. */
export interface ApprovalStore extends Pick<
  Approvals["Service"],
  "claim" | "release" | "withdraw" | "pending" | "decide"
> {
  /** Returns the ids of the requests that are still pending. */
  readonly stillPending: (
    ids: ReadonlyArray<string>,
    mayRead?: (agent: string | undefined) => boolean
  ) => Effect.Effect<ReadonlyArray<string>, GuardUnavailable>
}

export const approvalStore = ({
  access,
  batch,
  notifier
}: Pick<Fleet, "access" | "batch"> & { readonly notifier?: Fleet["notifier"] }): ApprovalStore => {
  const open = access.read([], ({ items, nowMillis }) => ({ all: openIn(items), nowMillis }), { collections: "all" })

  return {
    claim: Effect.fnUntraced(function* (claim) {
      const needs = {
        collections: [collectionOf(claim.agent)],
        names: claim.awaited ? [approvalName(claim.awaited)] : []
      }
      const status = yield* batch.run(needs, (copy) => Rules.claim(copy, claim))
      const isNew = status._tag === "Pending" && status.request.receiptId === claim.receipt.id
      if (isNew) notifier?.post(approvalNotice(status.request))
      return status
    }),
    release: (request) =>
      Effect.ignore(batch.run({ names: [approvalName(request.id)] }, (copy) => Rules.release(copy, request))),
    withdraw: (request) =>
      Effect.ignore(batch.run({ names: [approvalName(request.id)] }, (copy) => Rules.withdraw(copy, request))),
    stillPending: (ids, mayRead = () => true) =>
      access.read(
        [],
        ({ items, nowMillis }) =>
          ids.filter((id) => {
            const approval = approvalIn(items, id)
            return approval?.state === "pending" && nowMillis < approval.expiresAtMillis && mayRead(approval.agent)
          }),
        { names: ids.map(approvalName) }
      ),
    pending: Effect.gen(function* () {
      const { all, nowMillis } = yield* open
      if (all.some(({ expiresAtMillis }) => expiresAtMillis <= nowMillis))
        yield* batch.run({ collections: "all" }, Rules.sweep)
      const waiting = all
        .filter(({ state }) => state === "pending")
        .toSorted((a, b) => a.requestedAtMillis - b.requestedAtMillis)
      const requests = ({ items }: WorkingCopy) =>
        waiting.flatMap((approval) => {
          const shown = shownIn(items, approval.id)
          return shown ? requestOf(approval, shown) : []
        })
      return yield* access.read([], requests, { names: waiting.map(({ id }) => shownName(id)) })
    }),
    decide: Effect.fnUntraced(function* (id, answer) {
      const names = [approvalName(id), shownName(id)]
      // A read comes first, so that a mistyped store path does not create a store.
      const isKnown = /^[\da-f]+$/.test(id) && (yield* access.read([], ({ items }) => approvalIn(items, id), { names }))
      if (!isKnown) return yield* new NotPending({ id, state: "unknown" })
      const decided = yield* batch.run({ names }, (copy) => Rules.decide(copy, id, answer))
      return decided instanceof NotPending ? yield* decided : decided
    })
  }
}
