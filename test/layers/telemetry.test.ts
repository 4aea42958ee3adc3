import { describe, expect, it } from "@effect/vitest"
import { Breakwater, Guard, GuardEvent, Telemetry } from "breakwater"
import { recordingTelemetry } from "breakwater/testing"
import { Effect, Layer, Metric, Schema } from "effect"
import { FetchHttpClient } from "effect/http"
import { OtlpSerialization, OtlpTracer, PrometheusMetrics } from "effect/observability"
import { TestClock } from "effect/testing"
import { during, ending, inSession, paid } from "../support/kernel.ts"
import { sendJson, serve } from "../support/server.ts"

const tags = (events) => events.map((event) => event._tag)

const threeSteps = function* () {
  for (let index = 0; index < 3; index++) yield* Guard.step(Effect.void)
  return "done"
}

describe("events", () => {
  it.effect("tell each step's story, fit their schema, and hold no content", () =>
    Effect.gen(function* () {
      const { layer, events, ofTag } = recordingTelemetry()
      const options = { name: "run", limits: { usd: 1 }, circuit: { maxFailures: 2, cooldown: 1000 } }
      const body = function* () {
        const search = { tool: "search", args: { query: "secret" }, maxUsd: 0.2, usage: () => ({ usd: 0.1 }) }
        yield* Guard.step(Effect.succeed("secret"), search)
        yield* ending(paid(5))
        yield* ending(Guard.step(Effect.fail(new Error("secret"))))
        yield* during(40, ending(Guard.step(Effect.never, { maxUsd: 0.3, timeout: 40 })))
        yield* TestClock.adjust(1000)
        yield* Guard.step(Effect.void)
      }
      yield* inSession(options, body, layer)

      expect(tags(events).join(" ")).toBe(
        "SessionStarted PolicyDecided StepStarted StepCompleted StepBlocked StepStarted StepFailed StepStarted StepInterrupted " +
          "CircuitOpened StepStarted StepCompleted CircuitClosed SessionFinished"
      )
      expect(ofTag("StepCompleted")[0]).toMatchObject({ tool: "search", chargedUsd: 0.1, confirmed: true })
      expect(ofTag("StepInterrupted")).toMatchObject([
        { chargedUsd: 0.3, confirmed: false, durationMillis: 40, reason: "DurationLimitExceeded" }
      ])
      expect(ofTag("SessionFinished")).toMatchObject([
        { name: "run", outcome: "completed", summary: { spentUsd: 0.4 } }
      ])
      for (const event of events) Schema.decodeUnknownSync(GuardEvent)(event, { onExcessProperty: "error" })
      expect(JSON.stringify(events)).not.toContain("secret")
    })
  )

  it.effect("alert once for each limit, by what is spent rather than held", () =>
    Effect.gen(function* () {
      const { layer, ofTag } = recordingTelemetry()
      const body = function* () {
        yield* paid(1, 0.79)
        expect(ofTag("LimitAlert")).toEqual([])
        yield* Guard.session(Effect.replicateEffect(paid(0.01), 4))
        yield* TestClock.adjust("9 seconds")
      }
      yield* inSession({ limits: { usd: 1, steps: 5, duration: "10 seconds" } }, body, layer)
      expect(ofTag("LimitAlert")).toMatchObject([
        { limit: "usd", used: 0.8, max: 1, sessionId: ofTag("SessionStarted")[0].sessionId },
        { limit: "steps", used: 4, max: 5 },
        { limit: "duration", used: 8000, max: 10_000 }
      ])
    })
  )

  it.effect("alert at the share that the session sets", () =>
    Effect.gen(function* () {
      const { layer, ofTag } = recordingTelemetry()
      yield* inSession({ limits: { steps: 4 }, alertAt: 0.5 }, threeSteps, layer)
      expect(ofTag("LimitAlert")).toMatchObject([{ used: 2 }])
    })
  )

  it.effect("all reach a healthy sink, however fast the steps come", () =>
    Effect.gen(function* () {
      let received = 0
      const body = function* () {
        yield* Effect.replicateEffect(Guard.step(Effect.void), 5000)
      }
      yield* inSession(
        {},
        body,
        Breakwater.layerTelemetry({ sink: () => Effect.sync(() => received++), capacity: 1000 })
      )
      expect(received).toBe(10_002)
    })
  )

  it.effect("reach a layer that is provided on either side of the in-memory one, and layers stack", () =>
    Effect.gen(function* () {
      const outer = recordingTelemetry()
      const inner = []
      const sink = (event) => Effect.sync(() => inner.push(event))
      yield* Effect.provide(inSession({}, threeSteps, Breakwater.layerTelemetry({ sink })), outer.layer)
      expect(inner).toHaveLength(8)
      expect(outer.events).toEqual(inner)
    })
  )
})

describe("a bad sink", () => {
  const broken = () => {
    throw new Error("broken")
  }

  it.effect.each([
    ["throws", Breakwater.layerTelemetry({ sink: broken })],
    ["fails", Breakwater.layerTelemetry({ sink: () => Effect.fail("broken") })],
    ["hangs", Breakwater.layerTelemetry({ sink: () => Effect.never, flushTimeout: 1 })],
    [
      "cannot be interrupted",
      Breakwater.layerTelemetry({ sink: () => Effect.uninterruptible(Effect.never), flushTimeout: 1 })
    ],
    ["replaces the service and throws", Layer.succeed(Telemetry, { enabled: true, emit: broken })]
  ])("that %s costs the agent nothing", ([, layer]) =>
    Effect.map(inSession({}, threeSteps, layer), (result) => expect(result).toBe("done"))
  )

  it.effect("is told how many events did not fit the buffer", () =>
    Effect.gen(function* () {
      const received = []
      const sink = (event) => Effect.sync(() => received.push(event))
      yield* inSession({}, threeSteps, Breakwater.layerTelemetry({ sink, capacity: 3 }))
      expect(received.filter((event) => event._tag === "EventsDropped")).toMatchObject([{ count: 5 }])
      expect(received).toHaveLength(4)
    })
  )

  it.effect("loses only the event that it hung on", () =>
    Effect.gen(function* () {
      const received = []
      const sink = (event) => (event._tag === "SessionStarted" ? Effect.never : Effect.sync(() => received.push(event)))
      yield* inSession(
        {},
        function* () {},
        Breakwater.layerTelemetry({ sink, sinkTimeout: 1, flushTimeout: "1 minute" })
      )
      expect(received).toMatchObject([{ _tag: "EventsDropped", count: 1 }, { _tag: "SessionFinished" }])
    })
  )
})

describe("layerObservability", () => {
  const agent = Effect.gen(function* () {
    const usage = () => ({ usd: 0.85, inputTokens: 30 })
    yield* Guard.step(Guard.step(Effect.void, { name: "inner" }), { name: "outer", model: "m", maxUsd: 1, usage })
    yield* ending(Guard.step(Effect.void, { name: "dear", maxUsd: 1 }))
  }).pipe(Guard.session({ name: "run", limits: { usd: 1 } }))

  it("exports a tree of spans over OTLP, under the program's own", async () => {
    const spans = []
    await using collector = await serve(({ body }, response) => {
      spans.push(...JSON.parse(body).resourceSpans.flatMap((each) => each.scopeSpans.flatMap((scope) => scope.spans)))
      sendJson(response, {})
    })
    const otlp = OtlpTracer.layer({ url: collector.url, resource: { serviceName: "test" } }).pipe(
      Layer.provide([OtlpSerialization.layerJson, FetchHttpClient.layer])
    )
    const layers = [Breakwater.layerMemory, Breakwater.layerObservability, otlp]
    await Effect.runPromise(agent.pipe(Effect.withSpan("request"), Effect.provide(layers)))

    const attribute = (span, key) => Object.values(span.attributes.find((each) => each.key === key)?.value ?? {})[0]
    const label = (span) => span && (attribute(span, "breakwater.name") ?? span.name)
    const named = (name) => spans.find((span) => label(span) === name)
    const parentOf = (name) => label(spans.find((span) => span.spanId === named(name).parentSpanId))
    expect(["inner", "outer", "dear", "run"].map(parentOf)).toEqual(["outer", "run", "run", "request"])
    expect(attribute(named("outer"), "breakwater.charged_usd")).toBe(0.85)
    expect(attribute(named("dear"), "breakwater.reason")).toBe("BudgetExceeded")
    expect(named("run").events.map((event) => event.name)).toEqual(["LimitAlert"])
  })

  it.effect("gives Prometheus its metrics", () =>
    Effect.gen(function* () {
      yield* Effect.provide(agent, [Breakwater.layerMemory, Breakwater.layerObservability])
      const lines = (yield* PrometheusMetrics.format()).split("\n")
      expect(lines).toContainEqual(expect.stringMatching(/^breakwater_spent_usd_total\{.*model="m".*\} 0.85$/))
      expect(lines).toContainEqual(expect.stringMatching(/^breakwater_steps_total\{.*reason="BudgetExceeded".*\} 1$/))
      expect(lines).toContain('breakwater_steps_total{state="completed"} 2')
    }).pipe(Effect.provideService(Metric.MetricRegistry, new Map()))
  )
})
