import { execFile } from "node:child_process"
import { copyFileSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { join, resolve } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { promisify } from "node:util"
import { it as effectIt } from "@effect/vitest"
import { Breakwater, Fleet, Guard } from "breakwater"
import { createShield } from "breakwater/promise"
import { Effect, Fiber } from "effect"
import { TestClock } from "effect/testing"
import { describe, expect, it, vi } from "vitest"
import { locate } from "../../src/layers/store/location.ts"
import { ending, paid, start } from "../support/kernel.ts"
import { outcome } from "../support/shield.ts"
import { spend } from "../support/steps.ts"
import { durableStores, emptySqlite, temporaryFolder } from "../support/stores.ts"

describe("the store option", () => {
  it.each([
    ["Memory", "memory"],
    [":memory:", "memory"],
    ["data/fleet.db", resolve("data/fleet.db")],
    ["postgres://me@/fleet?host=/run/postgresql", "postgres:///run/postgresql/fleet"],
    ["~/fleet.db", join(homedir(), "fleet.db")],
    ["file:///var/my%20fleet.db", "/var/my fleet.db"],
    ["PostgreSQL://me:secret@db:5433/fleet?password=secret", "postgres://db:5433/fleet"]
  ])("reads %s", (store, label) => expect(locate(store).label).toBe(label))

  it.each([
    "",
    "redis://db",
    "postgres://me:se/cret@db:x",
    "postgres://me:12/secret@db/fleet",
    '"postgres://db/fleet"',
    "host=db password=secret",
    "postgres:/me:secret@db/x",
    "postgres//me:secret@db/x",
    "127.0.0.1:5432/fleet",
    "file://rel/x.db"
  ])("refuses %j without repeating it", (store) => expect(() => createShield({ store })).toThrow(/^Invalid (?!.*cret)/))

  it("touches the disk only for an agent, and then keeps its folder private", async () => {
    const state = temporaryFolder()
    vi.stubEnv("XDG_STATE_HOME", state)
    await using shield = createShield()
    expect([await spend(shield, {}, 1), await shield.status(), await shield.isAlive("a")]).toEqual(["ok", [], true])
    expect(readdirSync(state)).toEqual([])
    await spend(shield, "a", 1)
    expect(readdirSync(join(state, "breakwater"))).toContain("breakwater.db")
    expect(statSync(join(state, "breakwater")).mode & 0o777).toBe(0o700)
  })

  it("is filled in from the environment, as the agent is, and the code comes first", async () => {
    const { store, open } = await emptySqlite()
    vi.stubEnv("BREAKWATER_STORE", `${store}\r`)
    vi.stubEnv("BREAKWATER_AGENT", "from-env")
    await using shield = createShield()
    await spend(shield, {}, 1)
    await shield.session({ agent: "from-code" }, () => spend(shield, {}, 2))
    await spend(createShield({ store: "memory" }), {}, 4)
    expect((await open().status()).map(({ agent, spentUsd }) => `${agent} ${spentUsd}`)).toEqual([
      "from-code 2",
      "from-env 1"
    ])
  })

  it("is not escaped through another shield", async () => {
    const [outer, inner] = [(await emptySqlite()).open(), createShield({ store: "memory" })]
    await outer.register("a", { usd: 1 })
    await outer.session({ agent: "a" }, async () => {
      expect([await spend(inner, {}, 2), await spend(inner, "b", 2)]).toEqual([
        "StepBlocked BudgetExceeded",
        "InvalidOptions"
      ])
    })
  })

  effectIt.effect("follows TestClock on SQLite, and a kill interrupts an effect", () =>
    Effect.gen(function* () {
      const session = Guard.session({ agent: "a" })
      yield* Fleet.register("a", { usd: 1, per: "hour" })
      expect([yield* ending(session(paid(1))), yield* ending(session(paid(1)))]).toEqual([
        "ok",
        "StepBlocked BudgetExceeded"
      ])
      yield* TestClock.adjust("1 hour")

      const started = Promise.withResolvers()
      const running = yield* start(
        ending(session(paid(1, 1, Effect.andThen(Effect.sync(started.resolve), Effect.never))))
      )
      yield* Effect.promise(() => started.promise)
      yield* TestClock.adjust("10 minutes")
      expect(yield* Fleet.statusOf("a")).toMatchObject({ heldUsd: 1, spentUsd: 0 })
      yield* Fleet.kill("a")
      expect(yield* Fiber.join(running)).toBe("StepInterrupted Killed")
      expect((yield* Fleet.statusOf("a")).kill.stop).toBe("confirmed")
    }).pipe(Effect.provide(Breakwater.layerStore({ store: join(temporaryFolder(), "fleet.db") })))
  )
})

describe("a file that is not ours", () => {
  const otherDatabase = (path, journal) => {
    const database = new DatabaseSync(path)
    database.exec(`PRAGMA journal_mode = ${journal}; CREATE TABLE users (id); INSERT INTO users VALUES (1)`)
    return database
  }
  const withLogLeftBehind = (path) => {
    const live = join(temporaryFolder(), "live.db")
    const database = otherDatabase(live, "WAL")
    for (const suffix of ["", "-wal"]) copyFileSync(live + suffix, path + suffix)
    database.close()
  }

  it.each([
    ["a short text", (path) => writeFileSync(path, "x")],
    ["a long text", (path) => writeFileSync(path, "Dear diary. ".repeat(1000))],
    ["another program's database", (path) => otherDatabase(path, "DELETE").close()],
    ["one with a write-ahead log", (path) => otherDatabase(path, "WAL").close()],
    [
      "an empty one that another program has marked",
      (path) => {
        const database = new DatabaseSync(path)
        database.exec("PRAGMA application_id = 7")
        database.close()
      }
    ],
    ["one whose program crashed", withLogLeftBehind]
  ])("is refused untouched: %s", async (_what, create) => {
    const folder = temporaryFolder()
    const store = join(folder, "theirs")
    create(store)
    // The shared-memory file is SQLite's scratch space, and holds no data.
    const contents = () =>
      readdirSync(folder)
        .filter((name) => !name.endsWith("-shm"))
        .map((name) => [name, readFileSync(join(folder, name), "hex")])
    const before = contents()
    await using shield = createShield({ store })
    await expect(shield.register("a", { usd: 1 })).rejects.toThrow("is not a Breakwater store")
    expect(await spend(shield, "a", 1)).toBe("StepBlocked GuardUnavailable")
    await shield.close()
    expect(contents()).toEqual(before)
  })

  it("is not taken for the one that was deleted", async () => {
    const { store, open } = await emptySqlite()
    const shield = open()
    await shield.register("a", { usd: 1 })
    rmSync(store)
    await expect(shield.session({ agent: "a" }, expect.unreachable)).rejects.toThrow("deleted or replaced")
  })

  it("is not made out of a folder", async () => {
    await using shield = createShield({ store: temporaryFolder() })
    expect(await outcome(shield.register("a"))).toBe("GuardUnavailable")
  })
})

for (const { name, empty, tags } of durableStores) {
  it(
    `a program on ${name} that never closes its shield ends, with its spend written`,
    { tags: [...tags, "process"] },
    async () => {
      const { store, open } = await empty()
      const program = `
      import { createShield } from "breakwater/promise"
      await createShield().session({ agent: "a" }, (session) => session.step(() => {}, { maxUsd: 1, usage: () => ({ usd: 0.5 }) }))`
      await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", program], {
        env: { BREAKWATER_STORE: store },
        timeout: 30_000
      })
      expect(await open().status()).toMatchObject([{ spentUsd: 0.5, heldUsd: 0 }])
    }
  )
}
