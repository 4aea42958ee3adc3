/** Approvals in a store. */
import * as Effect from "effect/Effect"
import * as Rules from "../../domain/approvals/lifecycle.ts"
import {
  accountsOf,
  type Approval,
  approvalIn,
  approvalName,
  openIn,
  requestOf,
  collectionOf,
  shownIn,
  shownName
} from "../../domain/approvals/record.ts"
import { type ApprovalRequest, NotPending } from "../../domain/approvals/request.ts"
import { approvalNotice } from "../../domain/fleet/notices.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { Approvals } from "../../services/Approvals.ts"
import type { FleetParts } from "../fleet/parts.ts"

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

/** A store can list requests before it reads their arguments, which may be large. */
interface LocalApprovalStore extends ApprovalStore {
  /** Oldest first. */
  readonly waiting: Effect.Effect<ReadonlyArray<Approval>, GuardUnavailable>
  readonly withArguments: (
    approvals: ReadonlyArray<Approval>
  ) => Effect.Effect<Array<ApprovalRequest>, GuardUnavailable>
}

export const approvalStore = ({
  access,
  batch,
  notifier
}: Pick<FleetParts, "access" | "batch"> & { readonly notifier?: FleetParts["notifier"] }): LocalApprovalStore => {
  const waiting = Effect.gen(function* () {
    const all = yield* access.read([], ({ items }) => openIn(items), { collections: "all" })
    const { killed, expired } = yield* access.read([...new Set(all.flatMap(accountsOf))], (copy) => ({
      killed: all.filter((approval) => Rules.wasKilled(copy, approval)),
      expired: all.filter(({ expiresAtMillis }) => expiresAtMillis <= copy.nowMillis)
    }))
    const ended = new Set([...killed, ...expired])
    if (ended.size > 0) yield* batch.run({ collections: "all", accounts: killed.flatMap(accountsOf) }, Rules.sweep)
    return all
      .filter((approval) => approval.state === "pending" && !ended.has(approval))
      .toSorted((a, b) => a.requestedAtMillis - b.requestedAtMillis)
  })

  const withArguments = (approvals: ReadonlyArray<Approval>) => {
    const requests = ({ items }: WorkingCopy) =>
      approvals.flatMap((approval) => {
        const shown = shownIn(items, approval.id)
        return shown ? requestOf(approval, shown) : []
      })
    return access.read([], requests, { names: approvals.map(({ id }) => shownName(id)) })
  }

  return {
    waiting,
    withArguments,
    claim: Effect.fnUntraced(function* (claim) {
      const needs = {
        accounts: accountsOf(claim),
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
    pending: Effect.flatMap(waiting, withArguments),
    decide: Effect.fnUntraced(function* (id, answer) {
      const names = [approvalName(id), shownName(id)]
      // A read comes first, so that a mistyped store path does not create a store.
      const known = /^[\da-f]+$/.test(id) && (yield* access.read([], ({ items }) => approvalIn(items, id), { names }))
      if (!known) return yield* new NotPending({ id, state: "unknown" })
      const decided = yield* batch.run({ names, accounts: accountsOf(known) }, (copy) => Rules.decide(copy, id, answer))
      return decided instanceof NotPending ? yield* decided : decided
    })
  }
}
