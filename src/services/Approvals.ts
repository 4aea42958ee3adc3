import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type {
  Answer,
  ApprovalRequest,
  ApprovalClaim,
  Grant,
  NotPending,
  ApprovalStatus
} from "../domain/approvals/request.ts"
import type { GuardUnavailable } from "../domain/reasons.ts"

/** Keeps the tool calls that wait for a person, and that person's answers. */
export class Approvals extends Context.Service<
  Approvals,
  {
    /** Whether a step waits for its answer. Otherwise it is blocked at once. */
    readonly waits: boolean
    /** Atomically uses up the answer to this call, if there is one, or else asks for one. */
    readonly claim: (claim: ApprovalClaim) => Effect.Effect<ApprovalStatus, GuardUnavailable>
    /** Ends once the request is no longer pending. It fails, saying why, if there is no use in waiting. */
    readonly awaitAnswer: (request: ApprovalRequest) => Effect.Effect<void, string>
    /** Tells a person how to approve it. */
    readonly directions: (request: ApprovalRequest) => string
    /** The step that was granted an approval never started, so it can be used again. */
    readonly release: (grant: Grant) => Effect.Effect<void>
    /** The step that waited for it has ended. */
    readonly withdraw: (request: Pick<ApprovalRequest, "id" | "agent">) => Effect.Effect<void>
    /** Oldest first. */
    readonly pending: Effect.Effect<ReadonlyArray<ApprovalRequest>, GuardUnavailable>
    /** Gives the request as it was shown. */
    readonly decide: (id: string, answer: Answer) => Effect.Effect<ApprovalRequest, NotPending | GuardUnavailable>
  }
>()("breakwater/Approvals") {}
