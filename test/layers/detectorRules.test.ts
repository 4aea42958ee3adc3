/** The built-in rules that have a `max…` option. */
import { expect, it } from "@effect/vitest"
import { Breakwater, Detector } from "breakwater"
import { Effect } from "effect"

/** Feeds steps to a fresh watch, and gives how many ran before the first objection, with its reason. */
const firstStop = Effect.fnUntraced(function* (options, steps) {
  const watch = yield* Detector.use((detector) => detector.watch(options, Effect.succeed(0)))
  for (const [ran, { response, ...call }] of steps.entries()) {
    const reason = yield* watch.check(call)
    if (reason) return { ran, reason }
    yield* watch.start(call)
    yield* watch.finish(call, { value: undefined, failed: false, response })
  }
  return undefined
})

const each = (key, letters) => [...letters].map((letter) => (letter === "." ? {} : { [key]: letter }))
const saying = (...responses) => responses.map((response) => ({ response }))

it.effect.each([
  [{ maxLoops: 3, cycleLength: 2 }, each("name", "xababababab"), { ran: 7, reason: { cycle: ["a", "b"], loops: 3 } }],
  [{ maxLoops: 2 }, each("name", "abcdeabcdeabcde"), { ran: 10, reason: { cycle: [..."abcde"] } }],
  [{ maxLoops: 2 }, each("name", "a.a.a"), { ran: 4, reason: { cycle: ["a"] } }],
  [{ maxLoops: 2, cycleLength: 2 }, each("name", "abcabcabcabc"), undefined],
  [{ maxLoops: 2, cycleLength: 2 }, each("name", "ababcababcabab"), undefined],
  [{ maxLoops: 1 }, each("name", "......"), undefined],
  [{ maxToolRepetitions: 3 }, each("tool", "s.s.s.s"), { ran: 6, reason: { tool: "s", repetitions: 3 } }],
  [{ maxToolRepetitions: 3 }, each("tool", "sssrsssr"), undefined],
  [
    { maxStagnationSteps: 3 },
    saying("Retrying.", "", "retrying!", "RETRYING", "x"),
    { ran: 4, reason: { responses: 3 } }
  ],
  [{ maxStagnationSteps: 3 }, saying("one", "one", "two", "two", "one", "one"), undefined],
  [{ maxStagnationSteps: 2 }, saying("", " ", "", "\n"), undefined],
  [{ maxStagnationSteps: 2, stagnationSimilarity: 0.5 }, saying("did item 1 of 9", "did item 2 of 9", "x"), { ran: 2 }],
  [{ maxStagnationSteps: 2 }, saying("did item 1 of 9", "did item 2 of 9", "x"), undefined]
])("with %j", ([options, steps, expected]) =>
  Effect.gen(function* () {
    expect({ stop: yield* firstStop(options, steps) }).toMatchObject({ stop: expected })
  }).pipe(Effect.provide(Breakwater.layerMemory))
)
