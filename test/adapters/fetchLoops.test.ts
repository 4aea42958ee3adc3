/** Loop detection for someone who wrote only `fetch: session.fetch`. */
import Anthropic from "@anthropic-ai/sdk"
import { GoogleGenAI } from "@google/genai"
import OpenAI from "openai"
import { describe, expect, it } from "vitest"
import { formats } from "../support/conversations.ts"
import { startProvider } from "../support/provider.ts"
import { outcome, testShield } from "../support/shield.ts"

const apiKey = "unused"
const senders = {
  chat: (settings, messages) => new OpenAI(settings).chat.completions.create({ model: "gpt-4o", messages }),
  responses: (settings, input) => new OpenAI(settings).responses.create({ model: "gpt-4o", input }),
  anthropic: (settings, messages) =>
    new Anthropic(settings).messages.create({ model: "claude-sonnet-4-6", max_tokens: 9, messages }),
  gemini: ({ baseURL, fetch }, contents) =>
    new GoogleGenAI({ apiKey, httpOptions: { baseUrl: baseURL, fetch } }).models.generateContent({
      model: "gemini-2.5-pro",
      contents
    })
}

describe.each(Object.entries(formats))("%s", (name, { person, said, turn }) => {
  /** Sends a conversation that grows by what `next` gives, and says how it ended and which requests had a nudge. */
  const talk = async (next, { turns = 12, tries = 1, talkers = 1 } = {}) => {
    await using provider = await startProvider({ outputTokens: () => 5 })
    const events = []
    const { shield, advance } = testShield({ store: "memory", onEvent: (event) => events.push(event) })
    const converse = async (session, talker) => {
      const messages = [person("Find it.")]
      for (let n = 0; n < turns; n++) {
        for (let tried = 0; tried < tries; tried++)
          await senders[name]({ apiKey, baseURL: provider.url, fetch: session.fetch }, messages)
        messages.push(...(await next({ n, id: `call_${talker}_${n}`, shield, advance, session })))
      }
    }
    const ended = await outcome(
      shield.session({}, (session) =>
        Promise.all(Array.from({ length: talkers }, (_, talker) => converse(session, talker)))
      )
    )
    await shield.close()
    const nudged = provider.requests.flatMap((request, index) =>
      JSON.stringify(request).includes("[Breakwater]") ? index : []
    )
    return {
      ended,
      sent: provider.requests.length,
      nudged,
      warnings: events.filter(({ _tag }) => _tag === "LoopWarning").length
    }
  }
  const same = ({ id }) => turn(id, "search", { q: "a" }, "nothing")
  const stopped = { ended: "StepBlocked LoopDetected", sent: 4, nudged: [3], warnings: 1 }

  it("nudges the model, and then stops the loop", async () => expect(await talk(same)).toEqual(stopped))

  it("counts a retry once", async () =>
    expect(await talk(same, { tries: 2 })).toEqual({ ...stopped, sent: 8, nudged: [6, 7] }))

  it("counts a call once when its tool is guarded too", async () => {
    const guarded = async ({ id, shield }) =>
      turn(id, "search", { q: "a" }, await shield.tool("search", () => "nothing")({ q: "a" }))
    expect(await talk(guarded)).toEqual(stopped)
  })

  it.each(
    Object.entries({
      paging: ({ id, n }) => turn(id, "next", {}, `page ${n}`),
      polling: async (given) => (await given.advance(5000), same(given)),
      "a person who asks again": (given) => [...same(given), ...(given.n % 2 ? [person("Again.")] : [])],
      "a guarded test between unguarded edits": async ({ id, n, shield }) =>
        n % 2 ? turn(id, "edit", { n }, "ok") : turn(id, "test", {}, await shield.tool("test", () => "failed")({}))
    })
  )("lets %s through", async (_what, next) =>
    expect(await talk(next)).toEqual({ ended: "ok", sent: 12, nudged: [], warnings: 0 })
  )

  /** A caller that guards its tool, and hands the nudge on by itself. */
  const nudging =
    (handOn) =>
    async ({ id, shield, session }) => {
      const result = await shield.tool("search", () => "nothing")({ q: "a" })
      return handOn((text) => turn(id, "search", { q: "a" }, text), result, session.takeNudge())
    }

  it.each(
    Object.entries({
      "as a message": (turnOf, result, nudge) => [...turnOf(result), ...(nudge ? [person(nudge)] : [])],
      "after the result": (turnOf, result, nudge) => turnOf(nudge ? `${result} ${nudge}` : result),
      "before the result": (turnOf, result, nudge) => turnOf(nudge ? `${nudge}\n${result}` : result)
    })
  )("stops a loop whose caller passes the nudge on %s", async (_how, handOn) =>
    expect(await talk(nudging(handOn))).toEqual(stopped)
  )

  it("takes a client's reminder for no person's", async () =>
    expect(await talk((given) => [...same(given), person("<system-reminder>Tidy up.</system-reminder>")])).toEqual(
      stopped
    ))

  const endings = ["The task is complete.", "Nothing is left to do.", "All done, as I said.", "I have finished."]

  it.each(
    Object.entries({
      "the same words": () => [said(endings[0])],
      "a few ways to say it": ({ n }) => [said(`${endings[n % 4]} That was reply ${n + 10}.`)],
      "one more check each time": ({ id }) => [...turn(id, "status", {}, "clean"), said("Done.")]
    })
  )("stops a script that tells a finished agent to continue, with %s", async (_what, reply) =>
    expect(await talk((given) => [...reply(given), person("Continue")], { turns: 40 })).toMatchObject({
      ended: "StepBlocked LoopDetected",
      sent: expect.toSatisfy((sent) => sent <= 30),
      warnings: 1
    })
  )

  it.each(
    Object.entries({
      writing: ({ n }) => [said(`In chapter ${n}, hero${n} meets villain${n}.`)],
      working: ({ id, n }) => [...turn(id, "edit", { n }, "ok"), said("Done with that part.")]
    })
  )("lets a script say Continue to an agent that goes on %s", async (_what, reply) =>
    expect(await talk((given) => [...reply(given), person("Continue")], { turns: 30 })).toMatchObject({
      ended: "ok",
      warnings: 0
    })
  )

  it("keeps parallel conversations apart", async () =>
    expect(await talk(same, { turns: 3, talkers: 8 })).toMatchObject({ ended: "ok", warnings: 0 }))
})
