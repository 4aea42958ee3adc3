import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { styleText } from "node:util"
import * as Command from "effect/cli/Command"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { ScriptedProvider } from "../demo/provider.ts"
import { scenes } from "../demo/scenes.ts"
import { print, root } from "../root.ts"

const temporaryFolder = Effect.acquireRelease(
  Effect.sync(() => mkdtempSync(join(tmpdir(), "breakwater-demo-"))),
  (folder) => Effect.sync(() => rmSync(folder, { recursive: true, force: true }))
)

const play = Effect.gen(function* () {
  const { json } = yield* root
  const say = (text: string) => (json ? Effect.void : Console.log(text))
  // Make-believe must not reach the real fleet's books or its alerts.
  for (const name of ["BREAKWATER_AGENT", "BREAKWATER_POLICY", "BREAKWATER_WEBHOOK"]) delete process.env[name]
  const stage = { store: join(yield* temporaryFolder, "demo.db"), provider: new ScriptedProvider() }

  yield* say("A scripted provider at the list price of gpt-4o, and a temporary store. No key, no network, no cost.")
  const played = []
  for (const [index, { title, run }] of scenes.entries()) {
    yield* say(`\n${styleText("bold", `${index + 1}. ${title}`)}`)
    const { lines, ...figures } = yield* Effect.promise(() => run(stage))
    yield* say(lines.join("\n").replace(/^(?=.)/gm, "   "))
    played.push({ title, ...figures })
  }
  yield* print(
    played,
    () => "\nNext, `breakwater scan` shows the line that would guard each model client in your project."
  )
})

export const demo = Command.make("demo", {}, () => Effect.scoped(play)).pipe(
  Command.withDescription("See a cap hold and a kill land, with no key and at no cost")
)
