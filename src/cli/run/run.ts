/** Runs one command behind the proxy, from its start to its report. */
import { writeFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import type { Reason } from "../../domain/reasons.ts"
import { visible } from "../../domain/util/text.ts"
import { summaryOf } from "../../programs/reporting/session.ts"
import { Session } from "../../programs/state/Session.ts"
import type { SessionState } from "../../programs/state/SessionState.ts"
import { Failure, usage } from "../exit.ts"
import { toJson } from "../root.ts"
import { startChild } from "./child.ts"
import { HOOK_PATH, makeGuard } from "./guard.ts"
import { type Planned, planLaunch } from "./launch.ts"
import { restoreTerminal, say } from "./notices.ts"
import type { RunOptions } from "./options.ts"
import { render, reportOf } from "./report.ts"
import { Routes } from "./routes.ts"
import { listen } from "./server.ts"
import { startServices } from "./services.ts"
import { openSession } from "./session.ts"
import type { Run } from "./state.ts"
import { formatLimit } from "./wording.ts"

/** As from `timeout`, and as from a shell for a process that was killed. */
const exitCodeAfter = (reason: Reason): number => (reason._tag === "DurationLimitExceeded" ? 124 : 137)

const writeReport = (path: string, text: string) =>
  Effect.try({
    try: () => writeFileSync(path, text),
    catch: (error) => usage(`The report cannot be written: ${visible((error as Error).message)}.`)
  })

const announce = ({ name, options: { limits, shadow } }: Run, { notes }: Planned): void => {
  const figures = Object.entries(limits).flatMap(([limit, max]) =>
    max === undefined ? [] : formatLimit(limit as keyof typeof limits, max)
  )
  const within = figures.length > 0 ? `a limit of ${figures.join(", ")}` : "no limit of its own"
  say(`${name} starts with ${within}${shadow ? ", in shadow mode" : ""}.`)
  for (const note of notes) say(note)
}

/** Until the scope closes, the run shows as running, and a kill is not confirmed. */
const showAsRunning = ({ named, killSwitch }: SessionState) =>
  Effect.acquireRelease(
    Effect.sync(() => named.map(killSwitch.stillRunning)),
    (ends) => Effect.sync(() => ends.forEach((end) => end()))
  )

/** Gives the exit code, once the child has exited or the session's end has ended it. */
const supervise = Effect.fnUntraced(function* (run: Run, planned: Planned, session: SessionState) {
  const { name, notices, totals, wording } = run
  yield* showAsRunning(session)
  announce(run, planned)
  wording.staysOpen = planned.isAttended
  if (planned.isAttended) notices.screen = planned.hook ? "agent with hook" : "agent"
  const child = yield* startChild(planned.command, planned.env, name)
  const exitCode = yield* Effect.raceFirst(child.exitCode, Effect.as(session.cancellation.await, undefined))
  notices.screen = "shared"

  const { reason } = session.cancellation
  if (reason) {
    yield* child.end
    if (planned.isAttended) restoreTerminal()
    totals.endWith(reason)
    return exitCodeAfter(reason)
  }
  // Some agents exit with 0 after a stop, and a script would take the task for done.
  return exitCode || (planned.isCodingAgent && !planned.isAttended && totals.endsInStop ? 1 : 0)
}, Effect.scoped)

/** An operator may have changed the caps meanwhile. */
const finalLimits = ({ name, options: { limits, shadow } }: Run) =>
  Fleet.statusOf(name).pipe(
    Effect.map(({ budget: { usd, tokens, modelCalls } }) =>
      shadow
        ? limits
        : { ...limits, usd: usd ?? undefined, tokens: tokens ?? undefined, modelCalls: modelCalls ?? undefined }
    ),
    Effect.orElseSucceed(() => limits)
  )

const guarded = Effect.fnUntraced(function* (run: Run) {
  const { name, options, location, wording } = run
  const server = yield* listen
  const routes = new Routes(server.url)
  const planned = yield* planLaunch(options, routes, server.url + HOOK_PATH)
  // A bad path is found before any money is spent, and an earlier run's report is not left to pass for this one's.
  if (options.report !== undefined) yield* writeReport(options.report, "")

  const current = yield* Effect.catchTag(openSession(name, options, location), "StepBlocked", ({ reason }) =>
    Effect.fail(
      reason._tag === "GuardUnavailable" ? reason : new Failure({ exit: "check", message: wording.explain(reason) })
    )
  )
  server.serve(yield* Effect.provideService(makeGuard(run, planned, routes), Session, current))
  const exitCode = yield* supervise(run, planned, current.session)
  return { exitCode, session: current.session, limits: yield* finalLimits(run) }
}, Effect.scoped)

export const runCommand = Effect.fnUntraced(function* (options: RunOptions, asJson: boolean) {
  // The services close before the report is made, so that it has the calls that the child left in flight.
  const { run, exitCode, session, limits } = yield* Effect.scoped(
    Effect.flatMap(startServices(options), ({ run, services }) =>
      Effect.map(Effect.provideContext(guarded(run), services), (ended) => ({ run, ...ended }))
    )
  )
  const { name, totals, wording } = run
  const summary = yield* summaryOf(session)
  const ending = { name, agent: session.agent, exitCode, limits, shadow: options.shadow, summary }
  const report = reportOf(ending, totals, wording)
  process.exitCode = exitCode
  if (asJson) console.error(toJson(report, 2))
  else say(render(report, wording))
  if (options.report !== undefined) yield* writeReport(options.report, `${toJson(report, 2)}\n`)
})
