/**
 * Takes time and chance away from Node, so that a seed decides everything.
 *
 * Stores keep their leases and polls in real time whatever the caller's clock. So it is Node's own timers that are
 * replaced, by ones whose time moves only when nothing else can.
 */
import crypto from "node:crypto"
import { syncBuiltinESMExports } from "node:module"
import promisedTimers from "node:timers/promises"
import { Effect } from "effect"
import { toPromise } from "../../src/adapters/promise/bridge.ts"

const { setImmediate: realImmediate, clearImmediate: clearReal } = globalThis
const realNanos = process.hrtime.bigint
const immediates = new Set()
/** By the millisecond in which they are due. */
const timers = new Map()
let now = 0
let random

export const realMillis = () => Number(realNanos()) / 1e6

class Timer {
  #due

  constructor(callback, millis, repeats) {
    Object.assign(this, { callback, millis: Math.max(1, Math.ceil(millis)), repeats })
    this.refresh()
  }

  refresh() {
    this.clear()
    const at = now + this.millis
    this.#due = (timers.get(at) ?? timers.set(at, new Set()).get(at)).add(this)
    return this
  }

  clear() {
    this.#due?.delete(this)
  }

  /** An earlier timer of the same millisecond may have cleared it. */
  fireIfIn(due) {
    if (!due.has(this)) return
    if (this.repeats) this.refresh()
    this.callback()
  }

  ref() {
    return this
  }

  unref() {
    return this
  }
}

const setTimer =
  (repeats) =>
  (callback, millis = 0, ...args) =>
    new Timer(() => callback(...args), millis, repeats)

const clearTimer = (timer) => timer?.clear?.()

const randomBytes = (length) => Buffer.from(Array.from({ length }, () => random.int(0, 255)))

const hexWord = () =>
  random
    .int(0, 2 ** 32 - 1)
    .toString(16)
    .padStart(8, "0")

const randomUUID = () =>
  (hexWord() + hexWord() + hexWord() + hexWord()).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-")

export const takeOver = () => {
  Object.assign(globalThis, {
    setTimeout: setTimer(false),
    setInterval: setTimer(true),
    clearTimeout: clearTimer,
    clearInterval: clearTimer,
    setImmediate: (callback, ...args) => {
      const immediate = realImmediate(() => immediates.delete(immediate) && callback(...args))
      immediates.add(immediate)
      return immediate
    },
    clearImmediate: (immediate) => immediates.delete(immediate) && clearReal(immediate),
    // When the garbage collector runs is not the seed's to say.
    WeakRef: function (target) {
      return { deref: () => target }
    }
  })
  promisedTimers.setTimeout = (millis) => new Promise((resolve) => setTimeout(resolve, millis))
  performance.now = Date.now = () => now
  process.hrtime.bigint = () => BigInt(now * 1e6)
  // Most steps end in an error, and a stack for each would be a tenth of the time.
  Error.stackTraceLimit = 0
  // Only for jitter and hashes. How often it is asked depends on what ran before, so it must not draw on the seed.
  Math.random = () => 0.5
  globalThis.crypto.randomUUID = randomUUID
  Object.assign(crypto, { randomUUID, randomBytes })
  syncBuiltinESMExports()
}

const untilIdle = async () => {
  do await new Promise((resolve) => realImmediate(resolve))
  while (immediates.size > 0)
}

/** Starts time anew. The timers of the last run never fire. */
export const boot = async (seededRandom) => {
  await untilIdle()
  // Every few hundredth promise waits for a turn. That count must not carry over from the last run.
  for (let count = 0; count < 1000 && immediates.size === 0; count++) void toPromise(Effect.runFork(Effect.void))
  await untilIdle()
  random = seededRandom
  timers.clear()
  now = 0
}

/** Jumps from each timer to the next. Gives whether it was done before the time ran out. */
export const runUntil = async (isDone, limitMillis) => {
  const lastMillis = now + limitMillis
  await untilIdle()
  while (!isDone()) {
    const next = Math.min(...timers.keys())
    if (next > lastMillis) return false
    const due = timers.get(next)
    timers.delete(next)
    now = next
    if (due.size === 0) continue
    for (const timer of due) realImmediate(() => timer.fireIfIn(due))
    await untilIdle()
  }
  return true
}
