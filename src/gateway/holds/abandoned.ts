/** Releases the hold of a caller that hung up before it learnt the hold's id. Nobody else could ever end it. */
import * as NodeHttpServerRequest from "@effect/platform-node/NodeHttpServerRequest"
import * as Effect from "effect/Effect"
import { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as Option from "effect/Option"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import type { Handlers } from "../handlers/handler.ts"

/** A request with an Idempotency-Key is not interrupted when its caller leaves, so that has to be looked for. */
const interruptIfGone = Effect.flatMap(Effect.serviceOption(HttpServerRequest), (request) =>
  Option.exists(request, (it) => NodeHttpServerRequest.toServerResponse(it).destroyed) ? Effect.interrupt : Effect.void
)

export const releasingAbandoned =
  ({ reserve, settle }: Handlers<"reserve" | "settle">): Handlers<"reserve">["reserve"] =>
  (input, key) => {
    // A caller with an id of its own may have repeated the request, and started its step.
    if (input.id !== undefined) return reserve(input, key)
    const id = newReceiptId()
    return reserve({ ...input, id }, key).pipe(
      Effect.tap(interruptIfGone),
      Effect.onInterrupt(() => Effect.ignore(settle({ id, outcome: "not-started" }, key)))
    )
  }
