/**
 * Takes time and chance away from Node, so that a seed decides everything.
 *
 * Stores keep their leases and polls in real time whatever the caller's clock. Here Node's own timers are sleeps of the
 * same `TestClock`, which moves only when nothing else can.
 */
import crypto from "node:crypto"
import { syncBuiltinESMExports } from "node:module"
import promisedTimers from "node:timers/promises"
import { Effect, Scope } from "effect"
import { TestClock } from "effect/testing"

const { setImmediate: realImmediate, clearImmediate: clearReal } = globalThis
const immediates = new Set()
let clock
let random

const timer =
  (repeats) =>
  (callback, millis = 0) => {
    const sleep = Effect.map(clock.sleep(Math.max(1, millis)), () => callback())
    const fiber = Effect.runFork(repeats ? Effect.forever(sleep, { disableYield: true }) : sleep)
    fiber.addObserver((exit) => {
      if (exit._tag === "Failure" && !handle.isCleared) queueMicrotask(() => Effect.runSync(exit))
    })
    const handle = { fiber, isCleared: false, ref: () => handle, unref: () => handle }
    return handle
  }

const clearTimer = (handle) => {
  if (!handle) return
  handle.isCleared = true
  handle.fiber.interruptUnsafe()
}

const randomBytes = (length) => Buffer.from(Array.from({ length }, () => random.int(0, 255)))

const hexWord = () =>
  random
    .int(0, 2 ** 32 - 1)
    .toString(16)
    .padStart(8, "0")

const randomUUID = () =>
  (hexWord() + hexWord() + hexWord() + hexWord()).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-")

export const realMillis = () => Number(process.hrtime.bigint()) / 1e6

export const nowMillis = () => clock.currentTimeMillisUnsafe()

export const takeOver = () => {
  Object.assign(globalThis, {
    setTimeout: timer(false),
    setInterval: timer(true),
    clearTimeout: clearTimer,
    clearInterval: clearTimer,
    setImmediate: (callback) => {
      const immediate = realImmediate(() => immediates.delete(immediate) && callback())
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
  performance.now = nowMillis
  Date.now = () => Math.floor(nowMillis())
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

/** Gives a new clock. Whatever still sleeps on the last one never wakes. */
export const boot = async (seededRandom) => {
  random = seededRandom
  clock = Effect.runSync(Scope.provide(TestClock.make(), Scope.makeUnsafe()))
  await Effect.runPromise(clock.adjust(0))
  return clock
}

/** Jumps from each timer to the next. Gives whether it was done before the time ran out. */
export const runUntil = async (isDone, limitMillis) => {
  const lastMillis = nowMillis() + limitMillis
  for (await untilIdle(); !isDone(); await untilIdle()) {
    const next = clock.stateUnsafe().sleeps[0]?.[0] ?? Infinity
    if (next > lastMillis) return false
    await Effect.runPromise(clock.setTime(next))
  }
  return true
}
