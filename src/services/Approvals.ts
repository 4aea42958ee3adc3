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
    /** Atomically uses up the answer to this call if there is one, and otherwise files a request. */
    readonly claim: (claim: ApprovalClaim) => Effect.Effect<ApprovalStatus, GuardUnavailable>
    /** Waits until the request is no longer pending. If no answer can come, it fails with the reason. */
    readonly awaitAnswer: (request: ApprovalRequest) => Effect.Effect<void, string>
    /** Tells a person how to approve it. */
    readonly directions: (request: ApprovalRequest) => string
    /** Makes an approval usable again, because the step that was granted it never started. */
    readonly release: (grant: Grant) => Effect.Effect<void>
    /** Withdraws a request, because the step that waited for it has ended. */
    readonly withdraw: (request: Pick<ApprovalRequest, "id" | "agent">) => Effect.Effect<void>
    /** Oldest first. */
    readonly pending: Effect.Effect<ReadonlyArray<ApprovalRequest>, GuardUnavailable>
    /** Approves or rejects a request, and returns it as the person saw it. */
    readonly decide: (id: string, answer: Answer) => Effect.Effect<ApprovalRequest, NotPending | GuardUnavailable>
  }
>()("breakwater/Approvals") {}
