/**
 * Loop detection for a hook. Each hook call is a new process, so a conversation's digests are appended to a file. Each
 * process replays the latest entries through `Progress`, the rule that sessions use.
 */
import { hash } from "node:crypto"
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { type CallDigest, digestOfCall, digestOfResult, type ResultDigest } from "../../domain/loops/digest.ts"
import { DEFAULT_POLLING_MILLIS, Progress, SHORTEST_WAIT_MILLIS } from "../../domain/loops/progress.ts"
import { describe, warningOf } from "../../domain/loops/warning.ts"
import { inStateFolder } from "../../layers/environment.ts"
import type { HookEvent } from "./messages.ts"

type Entry = { readonly atMillis: number; readonly id: string } & (
  | { readonly tool: string; readonly call: CallDigest }
  | { readonly result: ResultDigest }
)

interface LoopVerdict {
  readonly nudge?: string
  readonly stop?: string
}

/** Enough for the longest allowance twice over, with each call's result. */
const ENTRIES_KEPT = 300
const KEPT_MILLIS = 24 * 3_600_000

const folder = () => inStateFolder("hooks")

/** A sub-agent has a conversation of its own. */
const fileOf = ({ conversation, subagent = "" }: HookEvent) =>
  join(folder(), hash("sha256", `${conversation} ${subagent}`))

const read = (file: string): Array<Entry> => {
  if (statSync(file, { throwIfNoEntry: false }))
    return readFileSync(file, "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
  mkdirSync(folder(), { recursive: true, mode: 0o700 })
  for (const old of readdirSync(folder()).map((name) => join(folder(), name)))
    if (statSync(old).mtimeMs < Date.now() - KEPT_MILLIS) rmSync(old, { force: true })
  return []
}

const linesOf = (entries: ReadonlyArray<Entry>) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join("")

/** Judges the next call by those before it. Where results are reported, a call without one is still running, or was refused. */
const judge = (entries: ReadonlyArray<Entry>, tool: string, call: CallDigest, nowMillis: number): LoopVerdict => {
  const progress = new Progress(DEFAULT_POLLING_MILLIS, SHORTEST_WAIT_MILLIS)
  const track = (name: string, digest: CallDigest, atMillis: number) => ({
    ...digest,
    tool: name,
    at: progress.clock.read(atMillis, undefined, true),
    isPolling: false,
    resultsBefore: progress.resultCount
  })
  const hasResults = entries.some((entry) => "result" in entry)
  const running = new Map<string, ReturnType<typeof track>>()
  let outcome
  for (const entry of entries) {
    if ("call" in entry) running.set(entry.id, track(entry.tool, entry.call, entry.atMillis))
    const tracked = running.get(entry.id)
    outcome = undefined
    if (!tracked || ("call" in entry && hasResults)) continue
    outcome = progress.record(tracked, "result" in entry ? entry.result : undefined)
    progress.clock.toolEnded(entry.atMillis)
  }
  // The hook delivers a nudge with the next call, so that call is always allowed to run.
  if (outcome?._tag === "warned") return { nudge: warningOf(outcome.evidence).nudge }
  const evidence = outcome?._tag === "looping" ? outcome.evidence : progress.evidence
  const goesOn =
    outcome?._tag === "looping" ? evidence!.cycle.includes(tool) : progress.continuesLoop(track(tool, call, nowMillis))
  return goesOn ? { stop: `The agent is in a loop. ${describe(evidence!)}` } : {}
}

const watch = (event: HookEvent, file: string, atMillis: number): LoopVerdict => {
  const { call, callId = "", result } = event
  if (!call) return (rmSync(file, { force: true }), {})
  const entries = read(file)
  const digest = digestOfCall(call.tool, call.args)
  const id = callId || digest.call
  const verdict = result ? {} : judge(entries.slice(-ENTRIES_KEPT), call.tool, digest, atMillis)
  // A stop ends the agent's turn, so the next call follows a new prompt and the count starts again.
  if (verdict.stop) return (rmSync(file, { force: true }), verdict)
  const entry = result
    ? { atMillis, id, result: digestOfResult(result.value, result.failed) }
    : { atMillis, id, tool: call.tool, call: digest }
  if (entries.length < 2 * ENTRIES_KEPT) appendFileSync(file, linesOf([entry]), { mode: 0o600 })
  else writeFileSync(file, linesOf([...entries.slice(-ENTRIES_KEPT), entry]))
  return verdict
}

/** Records a call, its result or a person's prompt. A state folder that cannot be used costs detection, and blocks nothing. */
export const watchForLoops = (event: HookEvent): LoopVerdict => {
  if (event.conversation === undefined) return {}
  const file = fileOf(event)
  try {
    return watch(event, file, Date.now())
  } catch (error) {
    if (error instanceof SyntaxError) rmSync(file, { force: true })
    return {}
  }
}
