/**
 * Moves receipts from a store's queue to the log, and signs them, off the path of any step.
 *
 * Each process watches the queue while receipts of its own are in it. The one whose batch is the oldest sequences all
 * of them, so processes seldom compete for the head of the log. If that one has died, the others take over.
 */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { beforeExit } from "../atExit.ts"
import type { StoreAccess } from "../fleet/storeAccess.ts"
import { makeRepeater } from "../repeater.ts"

const LOOK_MILLIS = 200
/** A batch that is still the oldest after this many looks is anyone's to sequence. */
const PATIENT_LOOKS = 4
/** The pause after a failure is long enough for a program with nothing else to do to exit. */
const LOOKS_TO_SKIP = 15

export interface Sequencer {
  /** Called after each commit that may have added a batch. */
  readonly onEnqueued: (writer: string) => void
  /** Whether receipts of this process may still be in the queue. */
  readonly isWaiting: () => boolean
  /** Sequences all that is in the queue now. What it cannot is not lost, so the log can still be read. */
  readonly flush: Effect.Effect<void, GuardUnavailable>
}

export const makeSequencer = Effect.fnUntraced(function* (
  access: StoreAccess,
  isInOutage: () => boolean,
  warn: (message: string) => void
): Effect.fn.Return<Sequencer, never, Scope.Scope> {
  const { queueEnds } = access.store
  if (!queueEnds) return { onEnqueued: () => {}, isWaiting: () => false, flush: Effect.void }

  // It needs no check after a lost reply, since a batch leaves the queue in the commit that appends it.
  const stamp = { writer: crypto.randomUUID(), commit: 1 }
  const ownWriters = new Set<string>()
  /** How many commits have added a batch, how many of those a look has followed, and the newest id that it then saw. */
  let [enqueued, seen, ownUntil] = [0, 0, 0]
  let oldest = { id: 0, looks: 0 }
  let [looksToSkip, failedTries] = [0, 0]
  const isWaiting = () => enqueued > seen || ownUntil > 0

  const look = Effect.gen(function* () {
    const before = enqueued
    const ends = yield* access.run(queueEnds)
    if (before > seen) [seen, ownUntil] = [before, ends?.last ?? 0]
    if (!ends || ends.first > ownUntil) ownUntil = 0
    return ends
  })

  /** Gives the id of the last batch that it took, if it took any. */
  const sequenceSome = Effect.gen(function* () {
    let reached: number | undefined
    const transaction = { names: [], stamp, log: "sequences", failedTries: failedTries++ } as const
    yield* access.run(
      access.transact(transaction, (copy) => {
        const changes = copy.changes()
        reached = changes.dequeued?.at(-1)
        return changes
      })
    )
    failedTries = 0
    if ((reached ?? 0) >= ownUntil) ownUntil = 0
    return reached
  })

  const sequenceUpTo = (last: number) =>
    Effect.repeat(sequenceSome, { while: (reached) => reached !== undefined && reached < last }).pipe(
      Effect.asVoid,
      Effect.catch(({ detail }) =>
        Effect.sync(() => {
          looksToSkip = LOOKS_TO_SKIP
          if (failedTries === 1) warn(`Receipts are kept in the queue, but could not be added to the log. ${detail}`)
        })
      )
    )

  const takeTurn = Effect.gen(function* () {
    const ends = looksToSkip-- > 0 ? undefined : yield* look
    if (!ends) return
    oldest = { id: ends.first, looks: ends.first === oldest.id ? oldest.looks + 1 : 1 }
    if (ownWriters.has(ends.writer) || oldest.looks > PATIENT_LOOKS) yield* sequenceUpTo(ends.last)
  }).pipe(Effect.catch(() => Effect.sync(() => (looksToSkip = LOOKS_TO_SKIP))))
  const turns = makeRepeater(takeTurn, { everyMillis: LOOK_MILLIS, isNeeded: isWaiting })

  const flush = Effect.flatMap(look, (ends) => (ends ? sequenceUpTo(ends.last) : Effect.void))
  // What this cannot do is not lost: the next process to write does it.
  const lastFlush = Effect.suspend(() => (isWaiting() && !isInOutage() ? Effect.ignore(flush) : Effect.void))
  yield* Effect.addFinalizer(() => Effect.andThen(Effect.sync(turns.close), lastFlush))
  yield* beforeExit(isWaiting, lastFlush)

  return {
    onEnqueued: (writer) => {
      ownWriters.add(writer)
      enqueued++
      turns.start()
    },
    isWaiting,
    flush
  }
})
