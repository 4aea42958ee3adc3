/** Shows the detector the conversation in a request, and puts its nudge there. */
import * as Effect from "effect/Effect"
import type { LoopReason } from "../../../domain/loops/rule.ts"
import { hasNudge } from "../../../domain/loops/warning.ts"
import { type Conversation, conversationIn } from "../../../domain/wire/conversation.ts"
import { personSpoke, warn } from "../../gates/detector.ts"
import type { Current, Step } from "../../state/Step.ts"
import { type ModelRequest, reread } from "./request.ts"

const isInTool = (step: Step | undefined): boolean =>
  step !== undefined && (step.call.tool !== undefined || isInTool(step.enclosing))

interface Followed {
  readonly request: ModelRequest | undefined
  readonly conversation?: Conversation
  readonly loop?: LoopReason | undefined
}

export const followConversation = Effect.fnUntraced(function* (
  request: ModelRequest | undefined,
  { session, step }: Current
): Effect.fn.Return<Followed> {
  // Embeddings have no output, and their input is no one's message.
  if (!request?.format.limitOutput) return { request }
  const conversation = conversationIn(request.json)
  // A prompt that a tool sends is no person's.
  if (conversation.endsWithPerson && !isInTool(step)) yield* personSpoke(session)

  const finding = yield* session.watch.follow(conversation)
  if (finding?._tag !== "LoopWarning") return { request, conversation, loop: finding }
  yield* warn(session, finding)
  const answers =
    conversation.turns.at(-1)?.calls.flatMap(({ answer }) => answer ?? []) ??
    conversation.stored?.answers.map(([, answer]) => answer)
  if (!answers?.length || session.isShadow || request.isSigned) return { request, conversation }
  session.nudge = undefined
  if (answers.some(({ result }) => hasNudge(result))) return { request, conversation }
  answers.at(-1)!.append(finding.nudge)
  return { request: reread(request), conversation }
})
