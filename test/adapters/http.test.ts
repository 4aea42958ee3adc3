import { Breakwater, Guard, stopOf } from "breakwater"
import { guardClient, layerGuardedClient, unwrapStop } from "breakwater/http"
import { Effect, Fiber, Layer, Stream } from "effect"
import { AiError, LanguageModel } from "effect/ai"
import { FetchHttpClient, HttpClient, HttpClientRequest } from "effect/http"
import { TestClock } from "effect/testing"
import { expect, it } from "vitest"
import { ending, inSession, tally } from "../support/kernel.ts"
import { startProvider } from "../support/provider.ts"
import { sendJson, serve } from "../support/server.ts"

const guarded = layerGuardedClient.pipe(Layer.provide(FetchHttpClient.layer))
const run = (options, body, layer = guarded) =>
  Effect.runPromise(Effect.provide(inSession(options, body, layer), TestClock.layer()))
const capped = { limits: { usd: 1 } }

const chat = (url, more) =>
  HttpClientRequest.post(`${url}/chat/completions`).pipe(
    HttpClientRequest.bodyJsonUnsafe({ model: "gpt-5", messages: [], ...more })
  )

const streamOf = (request) =>
  HttpClient.execute(request).pipe(
    Effect.map((response) => Stream.decodeText(response.stream)),
    Stream.unwrap
  )

/** A provider built as those of `effect/ai` are: on the `HttpClient` service, with its errors turned into `AiError`. */
const languageModel = (url) =>
  Layer.effect(
    LanguageModel.LanguageModel,
    Effect.flatMap(Effect.service(HttpClient.HttpClient), (client) =>
      LanguageModel.make({
        generateText: () =>
          HttpClient.filterStatusOk(client)
            .execute(chat(url))
            .pipe(
              Effect.flatMap((response) => response.json),
              Effect.map((reply) => [{ type: "text", text: reply.choices[0].message.content }]),
              Effect.catch((error) =>
                Effect.flatMap(error.response.text, (body) =>
                  AiError.make({
                    module: "Test",
                    method: "generateText",
                    reason: new AiError.UnknownError({ description: JSON.parse(body).error.message })
                  })
                )
              )
            ),
        streamText: () => Stream.empty
      })
    )
  )

it("keeps a cap in a burst through a language model, whose errors unwrap to the stop", async () => {
  await using provider = await startProvider()
  await run(
    capped,
    function* () {
      const ask = ending(unwrapStop(LanguageModel.generateText({ prompt: "Say hello." })))
      const endings = tally(yield* Effect.replicateEffect(ask, 200, { concurrency: "unbounded" }))
      expect(endings).toEqual({ ok: 19, "StepBlocked BudgetExceeded": 181 })
      expect(yield* Guard.summary).toMatchObject({ spentUsd: provider.billedUsd(), heldUsd: 0 })
    },
    languageModel(provider.url).pipe(Layer.provide(guarded))
  )
  expect(provider.billedUsd()).toSatisfy((usd) => usd >= 0.8 && usd <= 1)
})

it("meters a stream, and hides the usage chunk that it asked for", async () => {
  await using provider = await startProvider()
  await run(capped, function* () {
    const text = yield* Stream.mkString(streamOf(chat(provider.url, { stream: true })))
    expect(text).toMatch(/there\..*\[DONE\]\n\n$/s)
    expect(text).not.toContain("usage")
    expect(yield* Guard.summary).toMatchObject({ spentUsd: provider.billedUsd(), unconfirmedUsd: 0 })
  })
})

it("fails a stream with the stop when its step's time is up, and hangs up", async () => {
  await using provider = await startProvider({ stall: true })
  await run({}, function* () {
    const read = Stream.runForEach(streamOf(chat(provider.url, { stream: true })), () =>
      Effect.forkDetach(TestClock.adjust("1 second"))
    )
    expect(yield* ending(Guard.session(read, { limits: { duration: "1 second" } }))).toBe(
      "StepInterrupted DurationLimitExceeded"
    )
    expect(yield* Guard.summary).toMatchObject({ interrupted: 1, heldUsd: 0 })
  })
  await provider.allHungUp()
})

it.each([false, true])(
  "reads on, and charges the bill, when the caller is interrupted, streaming: %s",
  async (stream) => {
    const left = Promise.withResolvers()
    await using provider = await startProvider({ pause: () => left.promise })
    await run(capped, function* () {
      const arrived = provider.nextRequest()
      const fiber = yield* Effect.forkChild(Stream.runHead(streamOf(chat(provider.url, { stream }))))
      yield* Effect.promise(() => arrived)
      yield* stream ? Fiber.join(fiber) : Fiber.interrupt(fiber)
      left.resolve()
      while ((yield* Guard.summary).heldUsd > 0) yield* Effect.yieldNow
      expect(yield* Guard.summary).toMatchObject({ spentUsd: provider.billedUsd(), unconfirmedUsd: 0 })
    })
  }
)

it("sees the status under filterStatusOk, and its own stop is not retried", async () => {
  await using server = await serve((_request, response) => sendJson(response, { error: "busy" }, 503))
  const body = function* () {
    const client = (yield* HttpClient.HttpClient).pipe(
      HttpClient.filterStatusOk,
      guardClient,
      HttpClient.retryTransient({ times: 9 })
    )
    const error = yield* Effect.flip(client.execute(chat(server.url)))
    expect([error.response.status, stopOf(error).reason.limit]).toEqual([402, "modelCalls"])
    expect(yield* Guard.summary).toMatchObject({ failed: 2, blocked: 1, spentUsd: 0 })
  }
  await run({ limits: { usd: 1, modelCalls: 2 } }, body, FetchHttpClient.layer)
})

it("outside any session, passes free traffic and refuses a model call", async () => {
  await using server = await serve((_request, response) =>
    response.writeHead(204, { "set-cookie": ["a=1", "b=2"] }).end()
  )
  const program = Effect.all([
    Effect.map(HttpClient.get(server.url), (response) => response.cookies.cookies.map((cookie) => cookie.name)),
    ending(unwrapStop(HttpClient.execute(chat(server.url))))
  ])
  expect(await Effect.runPromise(Effect.provide(program, [guarded, Breakwater.layerMemory]))).toEqual([
    ["a", "b"],
    "StepBlocked GuardUnavailable"
  ])
})
