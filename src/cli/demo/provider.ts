/** A fake OpenAI that runs in this process and keeps its own bill, at the list price of gpt-4o. */
import { setTimeout } from "node:timers/promises"
import type { Fetch } from "../../adapters/promise/Session.ts"

export const ENDPOINT = "https://provider.invalid/v1/chat/completions"

/** At $2.50 per million input tokens and $10 per million output tokens, one call costs $0.05. */
const usage = { prompt_tokens: 8, completion_tokens: 4998 }
const CENTS_PER_CALL = 5

export const request = (stream: boolean): RequestInit => ({
  method: "POST",
  body: JSON.stringify({
    model: "gpt-4o",
    messages: [{ role: "user", content: "Hi" }],
    max_completion_tokens: usage.completion_tokens,
    stream
  })
})

/** Its words differ, or the loop detector would cut it off before a kill could. */
const endlessStream = (): Response => {
  let count = 0
  const next = () =>
    Buffer.from(`data: ${JSON.stringify({ choices: [{ delta: { content: `and ${++count} ` } }] })}\n\n`)
  const pull = async (controller: ReadableStreamDefaultController) => controller.enqueue(await setTimeout(20, next()))
  return new Response(new ReadableStream({ pull }), { headers: { "content-type": "text/event-stream" } })
}

export class ScriptedProvider {
  private calls = 0

  readonly fetch: Fetch = async (_url, init) => {
    this.calls++
    if (JSON.parse(String(init?.body)).stream) return endlessStream()
    return Response.json({
      model: "gpt-4o",
      choices: [{ finish_reason: "stop", message: { content: "Hello." } }],
      usage
    })
  }

  /** Returns the dollars that the provider billed while `work` ran. */
  async billFor(work: () => Promise<unknown>): Promise<number> {
    const before = this.calls
    await work()
    return ((this.calls - before) * CENTS_PER_CALL) / 100
  }
}
