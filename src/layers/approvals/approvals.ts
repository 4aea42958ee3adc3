/** An agent's requests go to its store. A session with no agent touches no disk, so its requests stay in this process. */
import * as Effect from "effect/Effect"
import type { ApprovalRequest, ApprovalStatus } from "../../domain/approvals/request.ts"
import { toMillis } from "../../domain/options/validation.ts"
import { inQuotes } from "../../domain/util/text.ts"
import type { Approvals } from "../../services/Approvals.ts"
import { Operator } from "../../services/Operator.ts"
import { defaultStore } from "../environment.ts"
import { Batch } from "../fleet/batch.ts"
import { StoreAccess } from "../fleet/storeAccess.ts"
import type { Settings } from "../settings.ts"
import type { StoreClock } from "../store/clock.ts"
import type { Location } from "../store/location.ts"
import { memoryStore } from "../store/memory.ts"
import { type ApprovalStore, approvalStore } from "./approvalStore.ts"
import { Waiting } from "./waiting.ts"

const notSetUp: ApprovalStatus = {
  _tag: "Unasked",
  why: "Revise the call, or set approvals up: name an agent, so that its store keeps the request for `breakwater approve`, or give the option approvals: { handler }."
}

const commandFor = (id: string, location: Location): string => {
  const command = `breakwater approve ${id}`
  if (location.kind === "sqlite" && location.path === defaultStore()) return `\`${command}\``
  if (location.kind === "gateway") return `\`${command}\` with an approver's key, or open ${location.label}`
  // A PostgreSQL address is shown without its user and password, so it cannot be pasted.
  const canPaste = location.kind === "sqlite" && /^[\w./-]+$/.test(location.path)
  return canPaste
    ? `\`${command} --store ${location.path}\``
    : `\`${command}\` on the store at ${inQuotes(location.label)}`
}

export const makeApprovals = (shared: ApprovalStore, settings: Settings, clock: StoreClock): Approvals["Service"] => {
  const { location, approvals: { handler, wait = false, expiresIn } = {} } = settings
  const waits = wait || handler !== undefined
  const lifeMillis = expiresIn === undefined ? undefined : Math.ceil(toMillis(expiresIn))
  const access = new StoreAccess(memoryStore(clock.now), clock, settings.timeoutMillis)
  const own = approvalStore({ access, batch: new Batch(access) })
  const [ownWaiting, sharedWaiting] = [new Waiting(own, handler), new Waiting(shared, handler)]
  const storeOf = ({ agent }: Pick<ApprovalRequest, "agent">) => (agent === undefined ? own : shared)
  const waitingOf = ({ agent }: Pick<ApprovalRequest, "agent">) => (agent === undefined ? ownWaiting : sharedWaiting)

  return {
    waits,
    claim: (claim) =>
      claim.agent === undefined && !waits ? Effect.succeed(notSetUp) : storeOf(claim).claim({ lifeMillis, ...claim }),
    awaitAnswer: (request) => waitingOf(request).await(request),
    directions: ({ id, agent }) =>
      agent === undefined || location.kind === "memory" || location.kind === "provided"
        ? `To approve it, call approve("${id}") in this process, and make the same call again. For \`breakwater approve\`, name an agent on a SQLite or PostgreSQL store.`
        : `To approve it, run ${commandFor(id, location)}, and make the same call again.`,
    release: (request) => storeOf(request).release(request),
    withdraw: (request) =>
      Effect.suspend(() => (waitingOf(request).has(request.id) ? Effect.void : storeOf(request).withdraw(request))),
    pending: Effect.zipWith(shared.pending, own.pending, (a, b) =>
      [...a, ...b].toSorted((first, second) => first.requestedAt.localeCompare(second.requestedAt))
    ),
    decide: Effect.fnUntraced(function* (id, given) {
      const answer = { ...given, by: given.by ?? (yield* Operator) }
      const request = yield* Effect.catchIf(
        own.decide(id, answer),
        (error) => error._tag === "NotPending" && error.state === "unknown",
        () => shared.decide(id, answer)
      )
      waitingOf(request).end(id)
      return request
    })
  }
}
