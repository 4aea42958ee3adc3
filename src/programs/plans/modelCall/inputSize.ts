/** Bounds a request's input more tightly than its bytes do: by earlier calls, or by the provider's own count. */
import * as Effect from "effect/Effect"
import { addedMessages, prefixDigestsOf } from "../../../domain/wire/bounds/promptDigest.ts"
import { sizeFromCount } from "../../../domain/wire/bounds/tokenCount.ts"
import { parseJson } from "../../../domain/wire/json.ts"
import type { InputSize } from "../../../domain/wire/wireFormat.ts"
import type { Clock } from "../../../services/Clock.ts"
import type { ProviderMemory } from "../../../services/ProviderMemory.ts"
import type { Exchange } from "./exchange.ts"
import { readWhole } from "./reply.ts"
import { keyOf, type ModelRequest } from "./request.ts"

/** The bytes of a shorter request are a close enough bound, so it is not hashed. */
const MIN_HASHED_BYTES = 2000

const COUNT_TIMEOUT_MILLIS = 5000

export const tighter = (size: InputSize, other: InputSize | undefined): InputSize =>
  other && !other.opaque && (size.opaque || other.tokens < size.tokens) ? other : size

const prefixDigestsIn = ({ format, json, url, model, bytes, bound }: ModelRequest) =>
  format.messagesField &&
  (!bound.unbounded || bound.searches) &&
  !bound.varies &&
  (bytes >= MIN_HASHED_BYTES || bound.input.opaque)
    ? prefixDigestsOf(json, format.messagesField, keyOf(url, model))
    : []

export interface RecalledInput {
  readonly size: InputSize
  /** The key under which to remember this request's own size. */
  readonly digest: string | undefined
}

export const recallInput = Effect.fnUntraced(function* (
  request: ModelRequest,
  memory: ProviderMemory["Service"]
): Effect.fn.Return<RecalledInput> {
  const { format, json, url, storedIds, bound } = request
  const prefixes = prefixDigestsIn(request)
  const [digest] = prefixes
  const keys = [...prefixes, ...storedIds.map((id) => keyOf(url, id))]
  if (keys.length === 0) return { size: bound.input, digest }

  const sizes = yield* memory.recall(keys)
  const stored = new Map(storedIds.map((id, index) => [id, sizes[prefixes.length + index]]))
  const context = { ...request, recall: (id: string) => stored.get(id) }
  const size = storedIds.length > 0 ? format.bound(json, context).input : bound.input
  const field = format.messagesField!
  const addedCount = prefixes.findIndex((_, index) => sizes[index])
  const addition = addedCount < 0 ? undefined : addedMessages(json, field, addedCount)
  if (!addition) return { size, digest }

  // The earlier call's input and output, and the added messages as if they were a request of their own.
  const earlier = sizes[addedCount]!.tokens
  const added = format.bound({ [field]: addition.messages }, { ...context, bytes: addition.bytes }).input
  const extended = { ...added, tokens: earlier + added.tokens, measuredTokens: earlier + added.measuredTokens }
  return { size: tighter(size, extended), digest }
})

/** Asks the provider to count the input. It gives nothing if the provider cannot, fails, or takes too long. */
export const countInput = <E, R>(
  request: ModelRequest,
  exchange: Exchange<E, R>,
  clock: Clock["Service"]
): Effect.Effect<InputSize | undefined, never, R> => {
  const counting = !request.isSigned && request.format.countRequest?.(request.json, request)
  if (!counting) return Effect.undefined
  return Effect.gen(function* () {
    const response = yield* exchange.post(counting.url, JSON.stringify(counting.body))
    const body = response.body && (yield* readWhole(response.body, exchange.lost))
    return response.ok && body ? sizeFromCount(parseJson(body), counting) : undefined
  }).pipe(
    Effect.orElseSucceed(() => undefined),
    Effect.raceFirst(Effect.as(clock.sleep(COUNT_TIMEOUT_MILLIS), undefined))
  )
}
