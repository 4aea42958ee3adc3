/** The kinds of stream that a body can return, each made to be read through a `Reading`. */
import { finished, Readable } from "node:stream"
import { setImmediate as nextTurn } from "node:timers/promises"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { withBody } from "../../../programs/plans/modelCall/reply.ts"
import { storage } from "../ambient.ts"
import type { Reading } from "./reading.ts"

/** Node loads all of its HTTP client when `Response` is first named, which takes longer than a short program. */
export const isResponse = (value: unknown): value is Response =>
  Predicate.hasProperty(value, "bodyUsed") && value instanceof Response

/** A stream that is locked already has a reader, which the session cannot see. */
export const isUnreadStream = (value: unknown): boolean => {
  const source = isResponse(value) ? !value.bodyUsed && value.body : value
  if (source instanceof ReadableStream) return !source.locked
  if (!Predicate.hasProperty(source, Symbol.asyncIterator)) return false
  return Object.getOwnPropertyDescriptor(source, Symbol.asyncIterator)?.configurable ?? Object.isExtensible(source)
}

/** A body that is all there, as that of `Response.json` is, needs no session. */
export const hasWholeBody = async (response: Response): Promise<boolean> => {
  const reader = response.clone().body!.getReader()
  const second = reader.read().then(() => reader.read())
  const read = await Promise.race([second, nextTurn()]).catch(() => undefined)
  reader.cancel().catch(() => {})
  return read?.done === true
}

/** A web stream is replaced by one like it. Any other is changed in place. */
export const readThrough = <A>(reading: Reading, value: A): A => {
  if (value instanceof Response) return like(value, withBody(value, webStream(reading, value.body!)))
  if (value instanceof ReadableStream) return like(value, webStream(reading, value))
  if (value instanceof Readable) followReadable(reading, value)
  else followIterable(reading, value as AsyncIterable<unknown>)
  return value
}

/** Gives a replacement the class of the original, and the members that it lacks. */
const like = <A extends object>(original: A, replacement: object): A => {
  for (const key of Reflect.ownKeys(original).filter((each) => !(each in replacement)))
    Object.defineProperty(replacement, key, Object.getOwnPropertyDescriptor(original, key)!)
  return Object.setPrototypeOf(replacement, Object.getPrototypeOf(original))
}

const isByteStream = (stream: ReadableStream): boolean =>
  Result.isSuccess(Result.try(() => stream.getReader({ mode: "byob" }).releaseLock()))

const webStream = (reading: Reading, source: ReadableStream): ReadableStream => {
  const type = isByteStream(source) ? "bytes" : undefined
  const reader = source.getReader()
  reading.onStop((stop) => reader.cancel(stop))
  const pull = async (controller: ReadableStreamDefaultController | ReadableByteStreamController) => {
    const { done, value } = await reading.read(() => reader.read())
    if (!done) return controller.enqueue(value)
    controller.close()
    if ("byobRequest" in controller) controller.byobRequest?.respond(0)
  }
  // It waits for neither. A branch of a teed stream is not cancelled until the other is, and steps have their grace.
  const cancel = (reason: unknown) => {
    storage.run(reading.ambient, () => reader.cancel(reason).catch(() => {}))
    void reading.end(Exit.void)
  }
  return new ReadableStream({ type: type as undefined, pull, cancel }, { highWaterMark: 0 })
}

/** For each iterable, the last session that returned it, and how it was iterated before that. */
const followed = new WeakMap<object, { readonly reading: Reading; readonly iterate: () => AsyncIterator<unknown> }>()

const followIterable = (reading: Reading, iterable: AsyncIterable<unknown>): void => {
  const last = followed.get(iterable)
  const iterate = last?.reading.hasEnded ? last.iterate : iterable[Symbol.asyncIterator].bind(iterable)
  // A generator is its own iterator, and may be read by `next` alone. A cursor's `next` is something else.
  const isIterator = Predicate.isFunction(Reflect.get(iterable, "next")) && Object.is(iterate(), iterable)
  if (isIterator) return define(iterable, iteratorOf(reading, iterable as never))
  followed.set(iterable, { reading, iterate })
  define(iterable, { [Symbol.asyncIterator]: () => iteratorOf(reading, storage.run(reading.ambient, iterate)) })
}

const iteratorOf = (reading: Reading, source: AsyncIterator<unknown>): AsyncIterableIterator<unknown> => {
  const [next, leave, fail] = [source.next.bind(source), source.return?.bind(source), source.throw?.bind(source)]
  let isDone = false
  const read = async (code: () => PromiseLike<IteratorResult<unknown>> | IteratorResult<unknown>) => {
    if (isDone) return { done: true, value: undefined } as const
    const result = await reading.read(code).catch((error) => ((isDone = true), Promise.reject(error)))
    isDone ||= result.done === true
    return result
  }
  reading.onStop(() => leave?.())
  return {
    next: (...value) => read(() => next(...value)),
    return: (value) => read(() => leave?.(value) ?? { done: true, value }),
    ...(fail && { throw: (error) => read(() => fail(error)) }),
    [Symbol.asyncIterator]() {
      return this
    }
  }
}

/** Piping, iterating and listening all go through `read`, which gives `null` when its caller has to wait. */
const followReadable = (reading: Reading, stream: Readable): void => {
  const ownRead = stream.read.bind(stream)
  const read = (size?: number) => {
    const chunk: unknown = storage.run(reading.ambient, ownRead, size)
    if (size !== 0) reading.setIdle(chunk !== null)
    return chunk
  }
  // A source that outlived its session may have swallowed a block, and must not end as if it were whole.
  const ownPush = stream.push.bind(stream)
  const push: Readable["push"] = (chunk, encoding) => (reading.freeIfStopped(), ownPush(chunk, encoding))
  define(stream, { read, push })
  stream.on("pause", () => reading.setIdle(true))
  finished(stream, { writable: false }, (error) => void reading.end(error ? Exit.fail(error) : Exit.void))
  reading.onStop((stop) => stream.destroy(stop))
}

const define = (target: object, methods: object): void => {
  for (const key of Reflect.ownKeys(methods))
    Object.defineProperty(target, key, { value: Reflect.get(methods, key), configurable: true, writable: true })
}
