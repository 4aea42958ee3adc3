/** The scenarios that `breakwater demo` runs, in order. */
import { execFile } from "node:child_process"
import { promisify } from "node:util"
import type { Fetch } from "../../adapters/promise/Session.ts"
import { createShield } from "../../adapters/promise/shield.ts"
import { stopOf } from "../../adapters/stopOf.ts"
import { formatUsd } from "../../domain/money.ts"
import { agentsTable } from "../output/agents.ts"
import { ENDPOINT, request, type ScriptedProvider } from "./provider.ts"

interface DemoContext {
  readonly store: string
  readonly provider: ScriptedProvider
}

interface Scenario {
  readonly title: string
  /** Returns the lines to print, and the figures for `--json`. */
  readonly run: (
    context: DemoContext
  ) => Promise<{ readonly lines: ReadonlyArray<string>; readonly [figure: string]: unknown }>
}

const burst = (fetch: Fetch) => Promise.all(Array.from({ length: 200 }, () => fetch(ENDPOINT, request(false))))

/** One run of a program, from its start to its end. */
const runResearcher = async ({ store, provider }: DemoContext) => {
  await using shield = createShield({ store, fetch: provider.fetch })
  await shield.register("researcher", { usd: 1 })
  // The scripted provider charges $0.05 whatever the output limit, so the guard must not lower it.
  const options = { agent: "researcher", keepOutputLimit: true }
  return await provider.billFor(() => shield.session(options, (session) => burst(session.fetch)))
}

export const scenarios: ReadonlyArray<Scenario> = [
  {
    title: "A burst of 200 calls at $0.05 each",
    run: async (context) => {
      const unguardedUsd = await context.provider.billFor(() => burst(context.provider.fetch))
      const billedUsd = await runResearcher(context)
      const lines = [
        `With no guard, the provider billed ${formatUsd(unguardedUsd)}.`,
        `Under a budget of $1, it billed ${formatUsd(billedUsd)}.`
      ]
      return { lines, unguardedUsd, billedUsd }
    }
  },
  {
    title: "The program starts again, and sends the same burst",
    run: async (context) => {
      const billedUsd = await runResearcher(context)
      return { lines: [`The provider billed ${formatUsd(billedUsd)}. The spend is in the store.`], billedUsd }
    }
  },
  {
    title: "An answer streams without end, until another process kills its agent",
    run: async ({ store, provider }) => {
      await using shield = createShield({ store, fetch: provider.fetch })
      await shield.register("writer", { usd: 5, per: "day" })
      const command = [process.argv[1]!, "kill", "writer", "--reason", "rambling", "--store", store]
      let killing: Promise<{ stdout: string }> | undefined
      const error = await shield
        .session({ agent: "writer" }, async (session) => {
          const response = await session.fetch(ENDPOINT, request(true))
          killing = promisify(execFile)(process.execPath, command)
          await Promise.all([killing, response.text()])
        })
        .catch((error: unknown) => error)
      const stoppedAtMillis = Date.now()
      const stop = stopOf(error)
      const { kill } = await shield.statusOf("writer")
      if (!stop || !killing || !kill) throw error

      const afterMillis = stoppedAtMillis - Date.parse(kill.at)
      const lines = [
        "$ breakwater kill writer --reason rambling",
        (await killing).stdout.trim(),
        `The stream ended ${afterMillis} ms after the kill, with ${stop._tag}: ${stop.reason._tag}.`,
        "Its real cost was never learnt, so its worst case is charged, as unconfirmed."
      ]
      return { lines, stop: stop.reason._tag, afterMillis }
    }
  },
  {
    title: "breakwater status",
    run: async ({ store }) => {
      await using shield = createShield({ store })
      const agents = await shield.status()
      return { lines: [agentsTable(agents)], agents }
    }
  }
]
