/** Approvals in a store. */
import * as Effect from "effect/Effect"
import * as Rules from "../../domain/approvals/desk.ts"
import {
  approvalIn,
  approvalName,
  openIn,
  requestOf,
  shelfOf,
  shownIn,
  shownName
} from "../../domain/approvals/record.ts"
import { NotPending } from "../../domain/approvals/request.ts"
import type { Books } from "../../domain/fleet/books.ts"
import { approvalNotice } from "../../domain/fleet/notices.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { Approvals } from "../../services/Approvals.ts"
import type { Fleet } from "../fleet/fleet.ts"

/** Where requests are kept. The waiting for them is the same wherever that is. */
export interface Desk extends Pick<Approvals["Service"], "claim" | "giveBack" | "withdraw" | "pending" | "decide"> {
  /** Those of these requests that are still pending. */
  readonly stillPending: (
    ids: ReadonlyArray<string>,
    mayRead?: (agent: string | undefined) => boolean
  ) => Effect.Effect<ReadonlyArray<string>, GuardUnavailable>
}

export const storeDesk = ({
  access,
  batch,
  notifier
}: Pick<Fleet, "access" | "batch"> & { readonly notifier?: Fleet["notifier"] }): Desk => {
  const open = access.look([], ({ items, nowMillis }) => ({ all: openIn(items), nowMillis }), { shelves: "all" })

  return {
    claim: Effect.fnUntraced(function* (asking) {
      const needs = { shelves: [shelfOf(asking.agent)], names: asking.awaited ? [approvalName(asking.awaited)] : [] }
      const standing = yield* batch.run(needs, (books) => Rules.claim(books, asking))
      const isNew = standing._tag === "Pending" && standing.request.receiptId === asking.receipt.id
      if (isNew) notifier?.post(approvalNotice(standing.request))
      return standing
    }),
    giveBack: (request) =>
      Effect.ignore(batch.run({ names: [approvalName(request.id)] }, (books) => Rules.giveBack(books, request))),
    withdraw: (request) =>
      Effect.ignore(batch.run({ names: [approvalName(request.id)] }, (books) => Rules.withdraw(books, request))),
    stillPending: (ids, mayRead = () => true) =>
      access.look(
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
        yield* batch.run({ shelves: "all" }, Rules.sweep)
      const waiting = all
        .filter(({ state }) => state === "pending")
        .toSorted((a, b) => a.requestedAtMillis - b.requestedAtMillis)
      const requests = ({ items }: Books) =>
        waiting.flatMap((approval) => {
          const shown = shownIn(items, approval.id)
          return shown ? requestOf(approval, shown) : []
        })
      return yield* access.look([], requests, { names: waiting.map(({ id }) => shownName(id)) })
    }),
    decide: Effect.fnUntraced(function* (id, answer) {
      const names = [approvalName(id), shownName(id)]
      // Looked for first, so that a mistyped store is not created.
      const isKnown = /^[\da-f]+$/.test(id) && (yield* access.look([], ({ items }) => approvalIn(items, id), { names }))
      if (!isKnown) return yield* new NotPending({ id, state: "unknown" })
      const decided = yield* batch.run({ names }, (books) => Rules.decide(books, id, answer))
      return decided instanceof NotPending ? yield* decided : decided
    })
  }
}
