import { createServer } from "node:http"
import { NodeHttpServer } from "@effect/platform-node"
import { describe, expect, it } from "@effect/vitest"
import { Breakwater, Guard } from "breakwater"
import { recordingTelemetry } from "breakwater/testing"
import { Effect, Layer, References, Stream } from "effect"
import { HttpServer, HttpServerResponse } from "effect/http"
import { vi } from "vitest"
import { during, ending, inSession, paid } from "../support/kernel.ts"

const capped = { limits: { usd: 1 } }
const options = { maxUsd: 0.5, usage: (part) => part.usage }
const parts = [{ text: "a" }, { usage: { usd: 0.05 } }, { usage: { usd: 0.1 } }, { text: "done" }]

describe("Guard.stepStream", () => {
  it.effect("passes every element on, and charges the last usage", () =>
    inSession(capped, function* () {
      expect(yield* Stream.runCollect(Guard.stepStream(Stream.fromArray(parts), options))).toEqual(parts)
      expect(yield* Guard.summary).toMatchObject({ completed: 1, spentUsd: 0.1, unconfirmedUsd: 0 })
    })
  )

  it.effect("is a loop only if the whole of a tool's stream repeats", () =>
    inSession({}, function* () {
      const tail = (line) =>
        ending(Stream.runDrain(Guard.stepStream(Stream.make(line, "done"), { tool: "tail", args: { file: "a" } })))
      expect(yield* Effect.forEach([1, 2, 3, 4, 5], tail)).toEqual(Array(5).fill("ok"))
      expect(yield* Effect.forEach([5, 5, 5], tail)).toEqual(["ok", "ok", "StepBlocked LoopDetected"])
    })
  )

  it.effect("holds its worst case while it is read, and is charged that if its reader leaves", () =>
    inSession(capped, function* () {
      const endless = Stream.forever(Stream.make({ text: "a" })).pipe(Guard.stepStream(options))
      const summaries = yield* endless.pipe(
        Stream.mapEffect(() => Guard.summary),
        Stream.take(1),
        Stream.runCollect
      )
      expect(summaries).toMatchObject([{ heldUsd: 0.5 }])
      expect(yield* Guard.summary).toMatchObject({ interrupted: 1, heldUsd: 0, unconfirmedUsd: 0.5 })
    })
  )

  it.effect("does not start a stream that does not fit", () =>
    inSession(capped, function* () {
      const stream = Guard.stepStream(Stream.die("must not run"), { maxUsd: 2 })
      expect(yield* ending(Stream.runDrain(stream))).toBe("StepBlocked BudgetExceeded")
    })
  )

  it.effect.each([
    [Stream.fail("down"), "down"],
    [Stream.never, "StepInterrupted DurationLimitExceeded"]
  ])("gives what it has read before it fails: %#", ([end, how]) =>
    inSession(capped, function* () {
      const read = []
      const stream = Guard.stepStream(Stream.concat(Stream.make(1, 2), end), { timeout: "1 second" })
      const reading = Stream.runForEach(stream, (each) => Effect.succeed(read.push(each)))
      expect([yield* during("1 second", ending(reading)), read]).toEqual([how, [1, 2]])
    })
  )

  it.effect("keeps its elements if its usage callback throws", () =>
    inSession(
      capped,
      function* () {
        const faulty = { maxUsd: 0.5, usage: (part) => ({ usd: part.usage.usd }) }
        expect(yield* Stream.runCollect(Guard.stepStream(Stream.fromArray(parts), faulty))).toEqual(parts)
        expect((yield* Guard.summary).unconfirmedUsd).toBe(0.5)
      },
      Layer.succeed(References.MinimumLogLevel, "None")
    )
  )
})

describe("a session's stream in HttpServerResponse.stream", () => {
  const answer = Guard.stepStream(Stream.fromArray(parts), options).pipe(Stream.map(({ text = "" }) => text))

  /** Serves the stream, lets `read` have the response, and gives that result with the session's end. */
  const served = (stream, read) => {
    const telemetry = recordingTelemetry()
    return Effect.gen(function* () {
      const route = Effect.map(Effect.context(), (services) =>
        stream.pipe(
          Guard.sessionStream(capped),
          Stream.encodeText,
          Stream.provideContext(services),
          HttpServerResponse.stream
        )
      )
      yield* HttpServer.serveEffect(route)
      const { address } = yield* HttpServer.HttpServer
      const result = yield* Effect.promise(async () => read(await fetch(`http://127.0.0.1:${address.port}`)))
      return [
        result,
        yield* Effect.promise(() => vi.waitFor(() => telemetry.ofTag("SessionFinished")[0].summary, 10_000))
      ]
    }).pipe(
      Effect.provide(NodeHttpServer.layer(createServer, { port: 0, host: "127.0.0.1" })),
      Effect.provide(Layer.merge(Breakwater.layerMemory, telemetry.layer))
    )
  }

  it.live("is read whole, later steps included", () =>
    Effect.gen(function* () {
      const stream = Stream.concat(answer, Stream.fromEffect(paid(0.2, 0.2, Effect.succeed("!"))))
      expect(yield* served(stream, (response) => response.text())).toMatchObject(["adone!", { spentUsd: 0.3 }])
    })
  )

  it.live("ends when the client disconnects", () =>
    Effect.gen(function* () {
      const stream = Guard.stepStream(Stream.concat(Stream.make("a"), Stream.never), options)
      const [, summary] = yield* served(stream, (response) => response.body.cancel())
      expect(summary).toMatchObject({ interrupted: 1, heldUsd: 0 })
    })
  )
})
