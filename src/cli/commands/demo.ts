import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { styleText } from "node:util"
import * as Command from "effect/cli/Command"
import * as Console from "effect/Console"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { createShield } from "../../adapters/promise/shield.ts"
import { createKey } from "../../layers/fleet/keys.ts"
import { FleetParts } from "../../layers/fleet/parts.ts"
import { demoAgents, policy, work } from "../demo/fleet.ts"
import { ScriptedProvider } from "../demo/provider.ts"
import { scenarios } from "../demo/scenarios.ts"
import { toggle } from "../flags.ts"
import { print, root } from "../root.ts"
import { portFlag, startGateway } from "./serve.ts"

const temporaryFolder = Effect.acquireRelease(
  Effect.sync(() => mkdtempSync(join(tmpdir(), "breakwater-demo-"))),
  (folder) => Effect.sync(() => rmSync(folder, { recursive: true, force: true }))
)

const runScenarios = Effect.gen(function* () {
  const { json } = yield* root
  const say = (text: string) => (json ? Effect.void : Console.log(text))

  const context = { store: join(yield* temporaryFolder, "demo.db"), provider: new ScriptedProvider() }

  yield* say("A scripted provider at the list price of gpt-4o, and a temporary store. No key, no network, no cost.")
  const results = []
  for (const [index, { title, run }] of scenarios.entries()) {
    yield* say(`\n${styleText("bold", `${index + 1}. ${title}`)}`)
    const { lines, ...figures } = yield* Effect.promise(() => run(context))
    yield* say(lines.join("\n").replace(/^(?=.)/gm, "   "))
    results.push({ title, ...figures })
  }
  yield* print(
    results,
    () => "\nNext, `breakwater scan` shows the line that would guard each model client in your project."
  )
})

const showDashboard = Effect.fnUntraced(function* (port: number | undefined) {
  const store = join(yield* temporaryFolder, "demo.db")
  const { url, signIn, services } = yield* startGateway({ store, policy }, { host: "127.0.0.1", port: port ?? 0 }, true)
  for (const agent of Object.keys(demoAgents)) {
    const { secret: apiKey } = yield* createKey(Context.get(services, FleetParts), {
      role: "agent",
      agent,
      accounts: []
    })
    const shield = yield* Effect.acquireRelease(
      Effect.sync(() =>
        createShield({ store: url, apiKey, fetch: new ScriptedProvider().fetch, approvals: { wait: true } })
      ),
      (shield) => Effect.promise(shield.close)
    )
    yield* Effect.forkScoped(Effect.promise((signal) => work(shield, agent, signal)))
  }
  yield* print({ url, signIn }, () =>
    [
      `${Object.keys(demoAgents).length} simulated agents are at work on a temporary store, at no cost. Open this link:`,
      `\n  ${styleText("bold", signIn!)}\n`,
      'Approve a refund, kill "rambler", or raise the budget of "summariser". Ctrl-C ends it.'
    ].join("\n")
  )
  return yield* Effect.never
})

export const demo = Command.make(
  "demo",
  {
    dashboard: toggle("dashboard", "Run a gateway with a few live agents, to try the dashboard"),
    port: portFlag("For the dashboard. By default any that is free")
  },
  Effect.fnUntraced(function* ({ dashboard, port }) {
    // Clear the environment, so that the demo cannot use the real store, alerts or signing key.
    for (const name of Object.keys(process.env)) if (name.startsWith("BREAKWATER_")) delete process.env[name]
    yield* dashboard ? showDashboard(port) : runScenarios
  }, Effect.scoped)
).pipe(Command.withDescription("See a cap hold and a kill land, with no key and at no cost"))
