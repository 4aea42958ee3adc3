/** Works out how to start a command so that its model calls go through the proxy. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { Variables } from "./clients/client.ts"
import { recognise } from "./clients/index.ts"
import type { RunOptions } from "./options.ts"
import type { Routes } from "./routes.ts"

/** The folder is made when the first file is, and removed when the scope closes. */
const privateFiles = Effect.gen(function* () {
  let folder: string | undefined
  yield* Effect.addFinalizer(() => Effect.sync(() => folder && rmSync(folder, { recursive: true, force: true })))
  return (name: string, text: string): string => {
    const path = join((folder ??= mkdtempSync(join(tmpdir(), "breakwater-run-"))), name)
    writeFileSync(path, text)
    return path
  }
})

/** Adds each upstream that the user named, and changes the variables that lead to it. */
const variablesLeadingTo = (upstreams: ReadonlyArray<string>, env: Variables, routes: Routes): Variables =>
  Object.fromEntries(
    upstreams.flatMap((url) => {
      routes.add(url, "--upstream")
      const leadsThere = (value = "") => `${value.trim()}/`.startsWith(url.replace(/\/*$/, "/"))
      return Object.entries(env).flatMap(([name, value]) =>
        leadsThere(value) ? [[name, routes.add(value!, name)]] : []
      )
    })
  )

const lacksAllowance = (limit: number | undefined, allowance: number | undefined): boolean =>
  limit !== undefined && allowance === undefined

export const planLaunch = Effect.fnUntraced(function* (options: RunOptions, routes: Routes, hookUrl: string) {
  const { command, limits, allowanceUsd, allowanceTokens, shadow } = options
  const { client, words, isCodingAgent } = recognise(command)
  // The run charges that agent, so a child that uses the library would charge it a second time.
  const { BREAKWATER_AGENT: _, ...env } = process.env
  const rerouted = variablesLeadingTo(options.upstreams, env, routes)
  const launch = client({
    args: command.slice(words),
    env,
    cwd: process.cwd(),
    routes,
    hookUrl,
    waitMillis: Math.max(options.askMillis, options.pauseMillis),
    needsBounds:
      !shadow && (lacksAllowance(limits.usd, allowanceUsd) || lacksAllowance(limits.tokens, allowanceTokens)),
    writeFile: yield* privateFiles
  })
  return {
    command: [...command.slice(0, words), ...launch.args],
    env: { ...env, ...rerouted, ...launch.env },
    hook: launch.hook,
    notes: launch.notes ?? [],
    isCodingAgent,
    /** A person is at the agent's prompt. */
    isAttended: Boolean(launch.isInteractive && process.stdin.isTTY && process.stdout.isTTY)
  }
})

export type Planned = Effect.Success<ReturnType<typeof planLaunch>>
