/** A world's store, its gateway if it has one, and the processes that use them. */
import { generateKeyPairSync } from "node:crypto"
import { existsSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Effect, Exit, Layer, Scope } from "effect"
import { Clock, Telemetry } from "../../src/index.ts"
import { effectClock } from "../../src/layers/clock.ts"
import { layerOf, layerOnStore } from "../../src/layers/sets.ts"
import { storeSettings } from "../../src/layers/settings.ts"
import { openSqlite } from "../../src/layers/sql/sqlite.ts"
import { memoryStore } from "../../src/layers/store/memory.ts"
import { openGateway } from "./gateway.ts"
import { makeLink, storeOver, watched } from "./link.ts"
import { likePostgres } from "./postgresModel.ts"
import { LEASE_MILLIS, optionsOf, telemetryOf } from "./settings.ts"

// Loaded now, since how long a load takes is not the seed's to say.
await Promise.all([import("../../src/layers/remote/layer.ts"), import("../../src/gateway/proxy/gatewayProxy.ts")])

const { privateKey } = generateKeyPairSync("ed25519")

/** No run loses power, so a sync to disk would only cost time. */
const FOLDER = existsSync("/dev/shm") ? "/dev/shm" : tmpdir()

/** Gives an effect that connects to the store. On SQLite, each process has a connection of its own. */
const openStore = Effect.fnUntraced(function* ({ store, wall, oracle }) {
  const watch = (opened) => watched(opened, (changes) => oracle.committed(changes))
  if (store === "postgres-model") return Effect.succeed(likePostgres(watch(memoryStore(wall))))
  if (store === "memory" || store === "gateway") return Effect.succeed(watch(memoryStore(wall)))
  const folder = mkdtempSync(join(FOLDER, "breakwater-simulator-"))
  yield* Effect.addFinalizer(() => Effect.sync(() => rmSync(folder, { recursive: true })))
  return Effect.map(openSqlite(join(folder, "fleet.db"), wall), (opened) => watch({ label: "SQLite", ...opened }))
})

/** Gives a function that starts one more process, on a link of its own. */
export const openFleet = Effect.fnUntraced(function* (world) {
  const connect = yield* openStore(world)
  const worldScope = yield* Effect.scope
  const fork = Effect.runForkWith(yield* Effect.context())
  const settingsOf = (options) => ({
    ...storeSettings({ ...optionsOf(world), ...options }, privateKey),
    leaseMillis: LEASE_MILLIS
  })
  const onStore = (link) =>
    layerOnStore(settingsOf({ store: "memory" }), () => Effect.map(connect, (store) => storeOver(link, store)))

  const startOn = Effect.fnUntraced(function* (layerFor, isTroubledBeyond = () => false) {
    const link = makeLink(world.random, world)
    world.links.push(link)
    const scope = Scope.forkUnsafe(worldScope)
    const layer = Layer.provide(Layer.fresh(layerFor(link)), [
      Layer.succeed(Clock, { ...effectClock, wallMillis: world.wall }),
      Layer.succeed(Telemetry, telemetryOf(world))
    ])
    const services = yield* Layer.buildWithScope(layer, scope)
    return {
      link,
      run: (effect) => Scope.provide(Effect.provide(effect, services), scope),
      isTroubled: () => link.wasFaulty || isTroubledBeyond(),
      /** Nothing that it does from now on gets out. It is closed only so that its timers stop. */
      crash: () => {
        link.hasCrashed = link.wasFaulty = true
        fork(Scope.close(scope, Exit.void))
      }
    }
  })

  if (!world.store.endsWith("gateway")) return () => startOn(onStore)
  const gateway = (world.gateway = yield* openGateway(world, () => startOn(onStore)))
  const asClient = (link) => layerOf(settingsOf({ store: gateway.addressOver(link), apiKey: gateway.apiKey }))
  return () => startOn(asClient, gateway.wasTroubled)
})
