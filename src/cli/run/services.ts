/** The services of a run, which tell its totals and its user what happens. */
import { randomBytes } from "node:crypto"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import type { ApprovalRequest } from "../../domain/approvals/request.ts"
import type { GuardEvent } from "../../domain/events.ts"
import type { AlertNotice } from "../../domain/fleet/notices.ts"
import { runName } from "../../domain/fleet/runs.ts"
import { inQuotes, visible } from "../../domain/util/text.ts"
import { checkStoreOptions, layerOf } from "../../layers/sets.ts"
import { storeSettings } from "../../layers/settings.ts"
import { Approvals } from "../../services/Approvals.ts"
import { Pricing } from "../../services/Pricing.ts"
import { Telemetry } from "../../services/Telemetry.ts"
import { recognise } from "./clients/index.ts"
import { unlessAgentAsks } from "./hooks.ts"
import { Notices } from "./notices.ts"
import type { RunOptions } from "./options.ts"
import type { Run } from "./state.ts"
import { RunTotals } from "./totals.ts"
import { formatLimit, Wording } from "./wording.ts"

/** A name that can be pasted into a shell. */
const nameFor = ({ agent, command }: RunOptions): string => {
  const label = (agent ?? recognise(command).name).replace(/[^\w.-]+/g, "-").slice(0, 40)
  return runName(label, randomBytes(4).toString("hex"))
}

export const startServices = Effect.fnUntraced(function* (options: RunOptions) {
  const { store, policy, prices, askMillis } = options
  const [name, notices, totals] = [nameFor(options), new Notices(), new RunTotals()]

  const onAlert = ({ agent, limit, used, max, message }: AlertNotice) => {
    const figures = `This run has used ${formatLimit(limit, used)} of its cap of ${formatLimit(limit, max)}.`
    notices.tell(agent === name ? `${figures} To raise it, run ${wording.raise({ limit, max })}.` : message)
  }
  const handler = ({ id, tool, reason }: ApprovalRequest, answered: AbortSignal) => {
    const commands = `See it with ${wording.command("approvals")}, then run ${wording.command(`approve ${id}`)} or reject it.`
    answered.addEventListener(
      "abort",
      notices.show(`A call of ${inQuotes(tool)} waits for approval. ${visible(reason)} ${commands}`)
    )
  }
  const emit = (event: GuardEvent) => {
    totals.addEvent(event)
    if (event._tag === "LimitAlert")
      notices.tell(
        `This run has used ${formatLimit(event.limit, event.used)} of its limit of ${formatLimit(event.limit, event.max)}.`
      )
  }
  // The library's warnings about shadow mode name its own options, and the report lists the same.
  const logger = Logger.make(({ message }) => {
    const text = [message]
      .flat()
      .join(" ")
      .replace(/^Breakwater: /, "")
    if (!/shadow mode/i.test(text)) notices.tell(text)
  })

  const storeOptions = { store, policy, prices, onAlert, approvals: { handler, expiresIn: askMillis } }
  checkStoreOptions(storeOptions)
  const settings = storeSettings(storeOptions)
  const around = Layer.merge(Layer.succeed(Telemetry, { enabled: true, emit }), Logger.layer([logger]))
  const built = yield* Layer.build(Layer.provideMerge(layerOf(settings), around))

  const { priceOf } = Context.get(built, Pricing)
  const hasPrice = (model: string) => Boolean(Effect.runSync(priceOf({ model, atMillis: Date.now(), inputTokens: 0 })))
  const { location } = settings
  const wording: Wording = new Wording(name, location, hasPrice)
  const run: Run = { name, options, location, notices, totals, wording }
  return { run, services: Context.add(built, Approvals, unlessAgentAsks(Context.get(built, Approvals))) }
})
