/** Shows the detector the conversation in a request, and puts its nudge there. */
import * as Effect from "effect/Effect"
import type { LoopReason } from "../../../domain/loops/rule.ts"
import { hasNudge } from "../../../domain/loops/warning.ts"
import { conversationOf, messagesIn } from "../../../domain/wire/conversation.ts"
import { personSpoke, warn } from "../../gates/detector.ts"
import type { Current, Step } from "../../state/Step.ts"
import { type ModelRequest, reread } from "./request.ts"

const isInTool = (step: Step | undefined): boolean =>
  step !== undefined && (step.call.tool !== undefined || isInTool(step.enclosing))

export const followConversation = Effect.fnUntraced(function* (
  request: ModelRequest | undefined,
  { session, step }: Current
): Effect.fn.Return<{ readonly request: ModelRequest | undefined; readonly loop?: LoopReason }> {
  // Embeddings have no output, and their input is no one's message.
  if (!request?.format.limitOutput) return { request }
  const conversation = conversationOf(messagesIn(request.json))
  if (conversation.endsWithPerson) {
    // A prompt that a tool sends is no person's.
    if (!isInTool(step)) yield* personSpoke(session)
    return { request }
  }

  const finding = yield* session.watch.follow(conversation)
  if (finding?._tag !== "LoopWarning") return { request, ...(finding && { loop: finding }) }
  yield* warn(session, finding)
  const answers = conversation.turns.at(-1)!.calls.flatMap(({ answer }) => answer ?? [])
  if (answers.length === 0 || session.isShadow || request.isSigned) return { request }
  session.nudge = undefined
  if (answers.some(({ result }) => hasNudge(result))) return { request }
  answers.at(-1)!.append(finding.nudge)
  return { request: reread(request) }
})
