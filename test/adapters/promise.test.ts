import { AsyncLocalStorage } from "node:async_hooks"
import { setImmediate as tick } from "node:timers/promises"
import { createShield, currentSession, paidValueOf, stopOf } from "breakwater/promise"
import OpenAI from "openai"
import { describe, expect, it } from "vitest"
import { tally } from "../support/kernel.ts"
import { serve } from "../support/server.ts"
import { forever, gate, outcome, testShield } from "../support/shield.ts"

const capped = { limits: { usd: 1 } }
const costing = (maxUsd, usd = maxUsd) => ({ maxUsd, usage: () => ({ usd }) })
const nothing = () => {}

describe("session.step", () => {
  it.each([
    [0.05, { ok: 20, "StepBlocked BudgetExceeded": 480 }, 1],
    [0.001, { ok: 500 }, 0.5]
  ])("keeps a cap of one dollar in a burst of 500 that cost %d each", (usd, endings, spentUsd) =>
    testShield().shield.session(capped, async (session) => {
      const burst = Array.from({ length: 500 }, () => outcome(session.step(() => tick(), costing(0.05, usd))))
      expect(tally(await Promise.all(burst))).toEqual(endings)
      expect(await session.summary()).toMatchObject({ spentUsd, heldUsd: 0 })
    })
  )

  it("passes on whatever the work throws, unchanged", () =>
    testShield().shield.session(capped, async (session) => {
      const error = new TypeError("mine")
      const throwing = () => {
        throw error
      }
      await expect(session.step(throwing, { maxUsd: 0.1 })).rejects.toBe(error)
      await expect(session.step(() => Promise.reject(undefined))).rejects.toBe(undefined)
      await expect(session.step(throwing, { maxUsd: 0.1, usageOnFailure: () => ({ usd: 0 }) })).rejects.toBe(error)
      expect(await session.summary()).toMatchObject({ failed: 3, spentUsd: 0.1 })
    }))

  it("keeps the value of a step that overran", async () => {
    const run = testShield().shield.session(capped, (session) => session.step(() => "answer", costing(0.1, 2)))
    expect(paidValueOf(await run.catch(stopOf))).toBe("answer")
  })

  it("knows the step around it across awaits, and only that one", () =>
    testShield().shield.session(capped, async (session) => {
      const outer = async () => {
        await tick()
        await session.step(nothing, costing(0.3))
      }
      await Promise.all([session.step(outer, costing(0.5, 0.3)), session.step(nothing, costing(0.2))])
      expect(await session.summary()).toMatchObject({ spentUsd: 0.5, steps: 2, started: 3 })
    }))

  it("runs a step that waited in its caller's own async context", () =>
    testShield().shield.session(capped, async (session) => {
      const request = new AsyncLocalStorage()
      const step = (id) => request.run(id, () => session.step(() => tick(request.getStore()), costing(1, 0)))
      expect(await Promise.all([1, 2, 3].map(step))).toEqual([1, 2, 3])
    }))

  it("cuts off the steps inside one that timed out, and blocks any more from it", () => {
    const { shield, advance } = testShield()
    return shield.session(capped, async (session) => {
      const inside = gate()
      const work = async () => {
        void session.step(forever)
        const first = await outcome(session.step(forever, costing(0.2)))
        inside.resolve([first, await outcome(session.step(nothing))])
      }
      const outer = outcome(session.step(work, { maxUsd: 0.5, timeout: 100 }))
      await advance(100)
      expect([await outer, ...(await inside.promise)]).toEqual([
        "StepInterrupted DurationLimitExceeded",
        "StepInterrupted DurationLimitExceeded",
        "StepBlocked DurationLimitExceeded"
      ])
      expect(await session.summary()).toMatchObject({ spentUsd: 0.5, heldUsd: 0 })
    })
  })

  it("is around the work of a lazy thenable", () =>
    testShield().shield.session(capped, async (session) => {
      // oxlint-disable-next-line unicorn/no-thenable
      const query = { then: (resolve) => resolve(session.step(nothing, costing(0.1))) }
      await session.step(() => query, costing(0.1))
      expect(await session.summary()).toMatchObject({ spentUsd: 0.1, steps: 1 })
    }))

  it("can schedule the next step from inside, any number of times", () =>
    testShield().shield.session({}, async (session) => {
      const done = gate()
      const poll = (left) =>
        session.step(() => void setImmediate(left > 0 ? poll : done.resolve, left - 1)).catch(done.reject)
      poll(300)
      await done.promise
      expect((await session.summary()).steps).toBe(301)
    }))

  it("lets timers run in a long loop of instant steps", () =>
    testShield().shield.session({}, async (session) => {
      let turned = false
      setImmediate(() => (turned = true))
      for (let index = 0; index < 300; index++) await session.step(nothing)
      expect(turned).toBe(true)
    }))

  it("refuses a promise, which has already started", () =>
    testShield().shield.session({}, (session) => expect(session.step(tick())).rejects.toThrow("pass a function")))
})

describe("the deadline", () => {
  it("aborts a real client's request in flight", async () => {
    const { shield, advance } = testShield()
    const [arrived, hungUp] = [gate(), gate()]
    await using provider = await serve((_request, response) => arrived.resolve(response.on("close", hungUp.resolve)))
    const openai = new OpenAI({ baseURL: provider.url, apiKey: "test" })

    const run = shield.session({ limits: { duration: "5 seconds" } }, (session) =>
      session.step((signal) => openai.chat.completions.create({ model: "gpt-4o", messages: [] }, { signal }), {
        maxUsd: 0.1
      })
    )
    const stop = run.catch(stopOf)
    await arrived.promise
    await advance("5 seconds")
    await hungUp.promise
    expect(await stop).toMatchObject({ _tag: "StepInterrupted", chargedUsd: 0.1 })
  })

  it("rejects a session whose body ignores it, and blocks all that the body tries afterwards", async () => {
    const { shield, advance } = testShield()
    const [resume, afterwards] = [gate(), gate()]
    const body = async (session) => {
      await resume.promise
      const again = shield.session({}, nothing)
      afterwards.resolve([
        stopOf(session.signal.reason).reason._tag,
        await outcome(session.step(nothing)),
        await outcome(again)
      ])
    }
    const run = outcome(shield.session({ limits: { duration: 100 } }, body))
    await advance(100)
    expect(await run).toBe("StepInterrupted DurationLimitExceeded")
    resume.resolve()
    expect(await afterwards.promise).toEqual([
      "DurationLimitExceeded",
      "StepBlocked DurationLimitExceeded",
      "StepBlocked DurationLimitExceeded"
    ])
  })

  it.each([
    ["steps", (_shield, session) => session.step(forever)],
    ["sessions", (shield) => shield.session({}, forever)]
  ])("leaves the event loop running when a body retries blocked %s without end", async (_what, attempt) => {
    const { shield, advance } = testShield()
    const state = { retrying: true }
    const run = shield.session({ limits: { duration: 100 } }, async (session) => {
      while (state.retrying) await attempt(shield, session).catch(nothing)
    })
    const ended = outcome(run)
    await advance(100)
    await tick()
    state.retrying = false
    expect(await ended).toBe("StepInterrupted DurationLimitExceeded")
  })

  it("aborts a stream that a completed step handed on, which a normal end does not", async () => {
    const { shield, advance } = testShield()
    const open = (session) => session.step((signal) => (signal.addEventListener("abort", nothing), signal))
    expect((await shield.session({}, open)).aborted).toBe(false)

    const opened = gate()
    const run = outcome(
      shield.session({ limits: { duration: 100 } }, (session) => open(session).then(opened.resolve).then(forever))
    )
    const signal = await opened.promise
    await advance(100)
    expect([await run, signal.aborted]).toEqual(["StepInterrupted DurationLimitExceeded", true])
  })
})

describe("when the body ends by itself", () => {
  it("steps that started may finish, and those still waiting are blocked", async () => {
    const [reply, steps] = [gate(), []]
    let handle
    const run = testShield().shield.session(capped, (session) => {
      handle = session
      const work = () => reply.promise.then(() => session.step(nothing))
      steps.push(outcome(session.step(work, costing(1, 0.1))), outcome(session.step(nothing, costing(0.5))))
      throw new Error("failed fast")
    })
    const ended = run.catch((error) => error.message)
    await tick()
    expect(handle.signal.aborted).toBe(false)
    reply.resolve()
    expect([await ended, ...(await Promise.all(steps))]).toEqual(["failed fast", "ok", "StepBlocked SessionEnded"])
    expect(await handle.summary()).toMatchObject({ spentUsd: 0.1, unconfirmedUsd: 0, completed: 2 })
  })

  it("a step that outlasts the grace is cut off, and crashes nothing for want of an await", async () => {
    const { shield, advance } = testShield()
    const run = shield.session({ grace: "2 seconds" }, (session) => {
      void session.step(forever, costing(0.4))
      return session
    })
    await advance("2 seconds")
    expect(await (await run).summary()).toMatchObject({ interrupted: 1, unconfirmedUsd: 0.4, heldUsd: 0 })
  })

  it("work that it left behind cannot start a session, unless that one is detached", async () => {
    const { shield } = testShield()
    const ended = gate()
    const later = (options) => outcome(ended.promise.then(() => shield.session(options, nothing)))
    const leftBehind = await shield.session(capped, () => [later({}), later({ detached: true })])
    ended.resolve()
    expect(await Promise.all(leftBehind)).toEqual(["StepBlocked SessionEnded", "ok"])
  })
})

describe("nesting", () => {
  it("follows awaits, so currentSession is right in concurrent and nested sessions", async () => {
    const { shield } = testShield()
    const run = () =>
      shield.session({}, async (outer) => {
        await tick()
        const inner = await shield.session({}, (session) => tick().then(() => currentSession() === session))
        return inner && currentSession() === outer && (await outer.step(currentSession)) === outer
      })
    expect(await Promise.all([run(), run()])).toEqual([true, true])
    expect(currentSession()).toBeUndefined()
  })

  it("only tightens, whichever handle or shield is used inside", () =>
    testShield().shield.session(capped, async (outer) => {
      const { shield } = testShield()
      const tight = shield.session({ limits: { usd: 0.1 } }, () => outer.step(nothing, costing(0.2)))
      const loose = shield.session({ limits: { usd: 9 } }, (inner) => inner.step(nothing, costing(2)))
      expect(await Promise.all([tight, loose].map(outcome))).toEqual(Array(2).fill("StepBlocked BudgetExceeded"))
    }))

  it("keeps a handle's steps in its own session when an unrelated one calls it", async () => {
    const { shield } = testShield()
    const [lent, done] = [gate(), gate()]
    const lender = shield.session(capped, (session) => (lent.resolve(session), done.promise.then(session.summary)))
    await shield.session({ limits: { usd: 0 } }, async () => (await lent.promise).step(nothing, costing(0.5)))
    done.resolve()
    expect((await lender).spentUsd).toBe(0.5)
  })
})

describe("the shield", () => {
  it("gives a handle whose copy is as good as itself", async () => {
    await using shield = createShield()
    await shield.session({ limits: { steps: 1 } }, async (session) => {
      const copy = { ...session }
      expect([copy.fetch, await copy.step(() => "done"), await outcome(copy.step(() => {}))]).toEqual([
        session.fetch,
        "done",
        "StepBlocked StepLimitExceeded"
      ])
    })
  })

  it("cuts off its sessions when it closes, delivers their events, and refuses new ones", async () => {
    const events = []
    const shield = createShield({ store: "memory", onEvent: async (event) => events.push(event._tag) })
    const run = outcome(shield.session({}, (session) => session.step(forever)))
    await shield.close()
    expect(await run).toBe("StepInterrupted SessionEnded")
    expect(events).toEqual(["SessionStarted", "StepStarted", "StepInterrupted", "SessionFinished"])
    expect(await outcome(shield.session({}, nothing))).toBe("StepBlocked SessionEnded")
  })

  it("uses the user's prices", () => {
    const { shield } = testShield({ prices: { mine: { inputPerMillion: 10, outputPerMillion: 20 } } })
    return shield.session(capped, async (session) => {
      await session.step(nothing, { model: "mine", maxInputTokens: 1000, maxOutputTokens: 1000 })
      expect((await session.summary()).spentUsd).toBe(0.03)
    })
  })

  it("refuses bad options by name, and never repeats a value that could be a password", async () => {
    expect(() => createShield({ price: {} })).toThrow("price is not an option")
    expect(() => createShield({ store: "mysql://me:secret@localhost/db" })).toThrow(
      'Invalid store: it starts with "mysql:". Give "memory", the path of a SQLite file, a postgres:// URL, or a gateway\'s https:// URL.'
    )
    await expect(testShield().shield.session({ limit: {} }, nothing)).rejects.toThrow("limit is not an option")
    await expect(testShield().shield.session(nothing)).rejects.toThrow("must be an object, not this Function")
  })
})

describe("stopOf", () => {
  it("finds a stop however it is wrapped, and nothing in other errors", async () => {
    const stop = await testShield()
      .shield.session({ limits: { duration: 0 } }, nothing)
      .catch((error) => error)
    const wrapped = new Error("outer", {
      cause: { lastError: { error: new AggregateError([new Error("other"), stop]) } }
    })
    expect(stopOf(wrapped)).toBe(stop)

    const cyclic = new Error("cyclic")
    cyclic.cause = cyclic
    for (const other of [cyclic, undefined, null, "text", { _tag: "StepBlocked" }])
      expect(stopOf(other)).toBeUndefined()
  })
})
