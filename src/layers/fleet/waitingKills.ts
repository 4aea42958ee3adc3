/**
 * Lets a kill take effect on a SQLite store that a frozen process has locked. Nothing can break that lock.
 *
 * The kill waits in a file. Readers see the store as it will be once the kill is written, and the next process to get
 * the lock writes it before anything else.
 */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { killAll } from "../../domain/fleet/killAll.ts"
import { kill } from "../../domain/fleet/operations.ts"
import { APPROVALS, FLEET } from "../../domain/fleet/record.ts"
import { type Snapshot, WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import { LOG, type LogSigner } from "../../domain/log/appender.ts"
import type { Store, StoreError, Transaction } from "../../services/Store.ts"
import { inRealTime } from "../realTime.ts"
import type { KillFiles, WaitingKill } from "../store/killFiles.ts"

/** A commit keeps the lock for a few milliseconds. */
const PATIENCE_MILLIS = 250

/** A deleted file can come back after a power cut, so some kills are remembered for longer than their files. */
const REMEMBERED = 20

const namesFor = (kills: ReadonlyArray<WaitingKill>) => [
  ...new Set([FLEET, ...kills.flatMap(({ agent }) => agent ?? [])])
]

const locking = (names: ReadonlyArray<string>): Transaction => ({
  names,
  shared: [APPROVALS],
  exclusive: true,
  inDoubt: false,
  stamp: { writer: "waiting kills", commit: Date.now() }
})

/** A kill's file outlives its commit, so the fleet's record names those that are written. */
const changesFor = (copy: WorkingCopy, kills: ReadonlyArray<WaitingKill>) => {
  for (const { agent, reason, by, ...made } of kills) {
    if (copy.fleet.writtenKills.includes(made.receiptId)) continue
    copy.log.by = by
    if (agent === undefined) killAll(copy, reason, made)
    else kill(copy, copy.account(agent), reason, made)
    copy.fleet.changes++
  }
  const ids = kills.map(({ receiptId }) => receiptId)
  copy.fleet.writtenKills = [...copy.fleet.writtenKills.filter((id) => !ids.includes(id)).slice(-REMEMBERED), ...ids]
  return copy.changes()
}

export const withWaitingKills = (store: Store, files: KillFiles, logSigner: LogSigner) => {
  const writeWaiting = Effect.suspend(() => {
    const names = namesFor(files.list())
    let written: ReadonlyArray<WaitingKill> = []
    const commit = store.transact(locking([...names, LOG]), (locked) => {
      const kills = files.list()
      if (!namesFor(kills).every((name) => names.includes(name))) return undefined
      return changesFor(new WorkingCopy(locked, { logSigner }), (written = kills))
    })
    return Effect.map(commit, () => written.forEach((each) => files.remove(each)))
  })

  const transact: Store["transact"] = (transaction, decide) =>
    Effect.suspend(() => {
      let mustWait = false
      const attempt = store.transact(transaction, (locked) => {
        mustWait = files.list().length > 0
        return mustWait ? undefined : decide(locked)
      })
      return Effect.flatMap(attempt, () =>
        mustWait ? Effect.andThen(writeWaiting, transact(transaction, decide)) : Effect.void
      )
    })

  const asIfWritten = (read: Effect.Effect<Snapshot, StoreError>, asked: ReadonlyArray<string> = []) =>
    Effect.suspend(() => {
      const kills = files.list()
      if (kills.length === 0) return read
      return Effect.zipWith(read, store.read(namesFor(kills)), (snapshot, current) => {
        const { records } = changesFor(new WorkingCopy(current), kills)
        const latest = [...current.records, ...records.map(({ name, record }) => [name, record] as const)]
        const wanted = latest.filter(([name]) => name !== LOG && (snapshot.records.has(name) || asked.includes(name)))
        return { ...snapshot, records: new Map([...snapshot.records, ...wanted]) }
      })
    })

  return {
    store: {
      ...store,
      transact,
      read: (names, items) => asIfWritten(store.read(names, items), names),
      list: (range) => asIfWritten(store.list(range))
    } satisfies Store,
    isLocked: transact(locking([]), () => undefined).pipe(
      Effect.timeoutOption(PATIENCE_MILLIS),
      Effect.map(Option.isNone),
      Effect.catchCause(() => Effect.succeed(false)),
      inRealTime
    ),
    add: (waiting: WaitingKill) => Effect.sync(() => files.add(waiting))
  }
}

export type WaitingKills = ReturnType<typeof withWaitingKills>
