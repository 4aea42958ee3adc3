/** One process's way to the store or the gateway, and all that can go wrong on it. */
import { Effect } from "effect"
import { makeOptimisticTransact } from "../../src/layers/store/optimistic.ts"
import { StoreError } from "../../src/services/Store.ts"

const faults = ["refused", "lost", "lostReply", "silentReply", "repeated"]

export const makeLink = (random, { faultShare, maxLagMillis }) => {
  const link = {
    /** Until it is healed. */
    faultShare,
    isDown: false,
    hasCrashed: false,
    /** Anything has ever gone wrong on it. */
    wasFaulty: false,
    lagMillis: () => random.int(0, maxLagMillis / 10) * 10,
    nextFault: () => {
      const isCut = link.hasCrashed || link.isDown
      const fault = isCut ? random.pick(["refused", "lost"]) : random.chance(link.faultShare) && random.pick(faults)
      if (fault) link.wasFaulty = true
      return fault
    }
  }
  return link
}

const reset = Effect.fail(new StoreError({ problem: "reset the connection", transient: true }))

const lagOn = (link) =>
  Effect.suspend(() => {
    const millis = link.lagMillis()
    return millis === 0
      ? Effect.yieldNow
      : Effect.callback((resume) => void setTimeout(() => resume(Effect.void), millis))
  })

export const storeOver = (link, store) => {
  const send = (operation, rolledBack = Effect.void) =>
    Effect.gen(function* () {
      yield* lagOn(link)
      const fault = link.nextFault()
      if (fault === "refused") return yield* reset
      if (fault === "lost") return yield* Effect.never
      if (fault === "repeated") yield* rolledBack
      const reply = yield* Effect.uninterruptible(operation)
      yield* lagOn(link)
      if (fault === "lostReply") return yield* reset
      return fault === "silentReply" || link.hasCrashed ? yield* Effect.never : reply
    })

  const transact = (transaction, decide) =>
    send(
      store.transact(transaction, decide),
      store.transact(transaction, (locked) => void decide(locked))
    )
  const read = (names, items) => send(store.read(names, items))
  const writeUnlessInConflict = (...commit) => send(store.writeUnlessInConflict(...commit))
  return {
    ...store,
    isLocal: false,
    transact: store.queueEnds ? makeOptimisticTransact({ read, writeUnlessInConflict, transact }) : transact,
    read,
    list: (range) => send(store.list(range)),
    queueEnds: store.queueEnds && send(store.queueEnds)
  }
}

/** Shows each commit to `onCommit`, and keeps the stamps that a store in memory has no need of. */
export const watched = (store, onCommit) => {
  const lastCommits = new Map()
  return {
    ...store,
    transact: ({ stamp, ...transaction }, decide) =>
      Effect.suspend(() => {
        let changes
        const stamped = (locked) =>
          store.isLocal ? { ...locked, lastCommit: lastCommits.get(stamp.writer) ?? 0 } : locked
        return Effect.map(
          store.transact({ stamp, ...transaction }, (locked) => (changes = decide(stamped(locked)))),
          () => {
            if (!changes) return
            lastCommits.set(stamp.writer, stamp.commit)
            onCommit(changes)
          }
        )
      })
  }
}
