/** Each framework's own agent loop, on a loopback model that asks for one command after another. */
import { createOpenAI } from "@ai-sdk/openai"
import { MemorySaver } from "@langchain/langgraph"
import { ChatOpenAI } from "@langchain/openai"
import * as Agents from "@openai/agents"
import * as Vercel from "ai"
import { Breakwater, Fleet, Guard, stopOf } from "breakwater"
import { guardTools } from "breakwater/ai"
import { guardToolkit } from "breakwater/effect-ai"
import { guardMiddleware } from "breakwater/langchain"
import { guardTools as guardAgentTools } from "breakwater/openai-agents"
import { Effect, Layer, Ref, Schema, Stream } from "effect"
import { Chat, LanguageModel, Tool, Toolkit } from "effect/ai"
import * as LangChain from "langchain"
import OpenAI from "openai"
import { describe, expect, it } from "vitest"
import { z } from "zod"
import { recorder, RESET, shieldWith, WIPE } from "../support/firewall.ts"
import { sendEvents } from "../support/provider.ts"
import { sendJson, serve } from "../support/server.ts"
import { forever, outcome } from "../support/shield.ts"

Agents.setTracingDisabled(true)

const [apiKey, model, prompt, description] = ["unused", "gpt-4o", "Tidy up.", "Runs a command."]
const parameters = z.object({ command: z.string() })

/** Like a real provider, it rejects a call with no result. A list is one batch of calls. `results` are the tool results in the last conversation that it was sent. */
const startModel = async (commands) => {
  const state = { turns: 0, results: [] }
  const server = await serve(({ body }, response) => {
    const { messages, stream } = JSON.parse(body)
    state.results = messages.filter(({ role }) => role === "tool").map(({ content }) => JSON.stringify(content))
    const command = commands[state.turns++]
    const asked = messages.flatMap(({ tool_calls = [] }) => tool_calls)
    if (asked.length !== state.results.length)
      return sendJson(response, { error: { message: "A call has no result." } }, 400)
    const calls = [command].flat().map((command, index) => ({
      index,
      id: `call_${state.turns}_${index}`,
      type: "function",
      function: { name: "bash", arguments: JSON.stringify({ command }) }
    }))
    const message = command
      ? { role: "assistant", content: null, tool_calls: calls }
      : { role: "assistant", content: "Finished." }
    const reply = (key) => ({
      id: `id_${state.turns}`,
      model,
      created: 1,
      choices: [{ index: 0, [key]: message, finish_reason: command ? "tool_calls" : "stop" }]
    })
    return stream
      ? sendEvents(response).end(`data: ${JSON.stringify(reply("delta"))}\n\ndata: [DONE]\n\n`)
      : sendJson(response, reply("message"))
  })
  return Object.assign(state, server)
}

const vercelSettings = (shield, baseURL, execute, options?) => ({
  model: createOpenAI({ baseURL, apiKey }).chat(model),
  stopWhen: Vercel.isStepCount(10),
  ...guardTools(shield, { bash: Vercel.tool({ description, inputSchema: parameters, execute }) }, options)
})

const openaiAgent = (shield, baseURL, tool, options?) =>
  new Agents.Agent({
    name: "Tidier",
    model: new Agents.OpenAIChatCompletionsModel(new OpenAI({ baseURL, apiKey }), model),
    tools: guardAgentTools(shield, [Agents.tool({ name: "bash", description, parameters, ...tool })], options)
  })

const frameworks = {
  "ai generateText": async (...given) => (await Vercel.generateText({ prompt, ...vercelSettings(...given) })).text,
  "ai ToolLoopAgent": async (...given) =>
    (await new Vercel.ToolLoopAgent(vercelSettings(...given)).generate({ prompt })).text,
  "ai streamText": async (...given) => {
    const result = Vercel.streamText({ prompt, ...vercelSettings(...given), onError: () => {} })
    for await (const part of result.fullStream) if (part.type === "error") throw part.error
    return result.text
  },
  LangChain: async (shield, baseURL, execute, options?) => {
    const agent = LangChain.createAgent({
      model: new ChatOpenAI({ model, apiKey, configuration: { baseURL } }),
      tools: [LangChain.tool(execute, { name: "bash", description, schema: parameters })],
      middleware: [guardMiddleware(shield, options)]
    })
    return (await agent.invoke({ messages: [prompt] })).messages.at(-1).content
  },
  "OpenAI Agents": async (shield, baseURL, execute, options?) =>
    (await Agents.run(openaiAgent(shield, baseURL, { execute }, options), prompt)).finalOutput
}

describe.each(Object.entries(frameworks))("%s", (_name, run) => {
  const setUp = () => ({ shield: shieldWith(undefined, { agent: "tidier" }), ran: [] })

  it("gives the model the challenge of a blocked call, and a tool's own error, and goes on", async () => {
    await using llm = await startModel([WIPE, RESET, "false", "ls"])
    const { shield, ran } = setUp()
    const execute = async ({ command }) => (
      ran.push(command),
      command === "false" ? Promise.reject(new Error("exit 1")) : "a.txt"
    )
    expect(await run(shield, llm.url, execute)).toBe("Finished.")
    expect(ran).toEqual(["false", "ls"])
    expect(llm.results).toEqual(
      [/not allowed/, /approval/, /exit 1|error occurred/, /a\.txt/].map((text) => expect.stringMatching(text))
    )
  })

  it("ends the run on a kill, even in the middle of a call", async () => {
    await using llm = await startModel(["sleep 100", "ls"])
    const { shield } = setUp()
    expect(await outcome(run(shield, llm.url, () => shield.kill("tidier").then(forever)))).toBe(
      "StepInterrupted Killed"
    )
    expect(llm.turns).toBe(1)
  })

  it("ends the run on a spent budget, whether or not the tool has a cost", async () => {
    const { shield, ran } = setUp()
    await shield.register("tidier", { usd: 1 })
    const execute = async ({ command }) => String(ran.push(command))
    await using costly = await startModel(["ls", "pwd", "date"])
    expect(await outcome(run(shield, costly.url, execute, { tools: { bash: { maxUsd: 0.6 } } }))).toBe(
      "StepBlocked BudgetExceeded"
    )
    await using free = await startModel(["whoami", "id"])
    expect(await outcome(run(shield, free.url, execute))).toBe("StepBlocked BudgetExceeded")
    expect([ran, costly.turns, free.turns]).toEqual([["ls"], 2, 1])
  })

  it.each([
    ["a text", async () => "a.txt"],
    ["an object", async () => ({ files: ["a.txt"] })],
    ["an error", () => Promise.reject(new Error("exit 1"))]
  ])("nudges a model whose call keeps giving %s, and then ends the run", async (_what, execute) => {
    await using llm = await startModel(Array(8).fill("ls"))
    const { shield } = setUp()
    expect(await outcome(shield.session({}, () => run(shield, llm.url, execute)))).toBe("StepBlocked LoopDetected")
    expect(llm.results.map((result) => result.includes("repeating yourself"))).toEqual([false, false, true])
  })

  it("tells the model of a call that took too long", async () => {
    await using llm = await startModel(["sleep 100"])
    expect(await run(setUp().shield, llm.url, forever, { tools: { bash: { timeout: 0 } } })).toBe("Finished.")
    expect(llm.results).toEqual([expect.stringContaining("time limit")])
  })
})

/** Each gives a function that sends a message, and goes on from the conversation as the framework has saved it. */
const savedConversations = {
  ai: (...given) => {
    const messages = []
    return (content) => {
      messages.push({ role: "user", content })
      const onStepFinish = ({ response }) => void messages.push(...response.messages)
      return Vercel.generateText({ messages: [...messages], onStepFinish, ...vercelSettings(...given) })
    }
  },
  LangChain: (shield, baseURL, execute, options) => {
    const agent = LangChain.createAgent({
      model: new ChatOpenAI({ model, apiKey, configuration: { baseURL } }),
      tools: [LangChain.tool(execute, { name: "bash", description, schema: parameters })],
      middleware: [guardMiddleware(shield, options)],
      checkpointer: new MemorySaver()
    })
    return (text) => agent.invoke({ messages: [text] }, { configurable: { thread_id: "1" } })
  },
  "OpenAI Agents": (shield, baseURL, execute, options) => {
    const agent = openaiAgent(shield, baseURL, { execute }, options)
    let history = []
    return (content) =>
      Agents.run(agent, [...history, { role: "user", content }]).catch((error) => {
        history = error.state.history
        throw error
      })
  }
}

it.each(Object.entries(savedConversations))(
  "%s: a stop in a batch leaves no call without a result",
  async (name, start) => {
    await using llm = await startModel([["ls", "pwd", "date"]])
    const shield = shieldWith()
    const send = start(shield, llm.url, async () => "done", { tools: { bash: { maxUsd: 0.4 } } })
    expect(await outcome(shield.session({ limits: { usd: 1 } }, () => send(prompt)))).toBe("StepBlocked BudgetExceeded")
    expect(await outcome(send("Go on."))).toBe("ok")
    // That SDK leaves a batch that failed out of its history.
    const results = name === "OpenAI Agents" ? [] : ["done", "done", "limit of"]
    expect(llm.results.map((result) => /done|limit of/.exec(result)?.[0])).toEqual(results)
  }
)

it("ai: keeps a streaming tool's early outputs, and runs the caller's prepareStep", async () => {
  await using llm = await startModel([WIPE, "ls"])
  const prepareStep = recorder({})
  const execute = async function* () {
    yield* ["starting", "a.txt"]
  }
  const { fullStream } = Vercel.streamText({
    prompt,
    ...vercelSettings(shieldWith(), llm.url, execute, { prepareStep })
  })
  const outputs = (await Array.fromAsync(fullStream))
    .filter(({ type }) => type === "tool-result")
    .map(({ output }) => output)
  expect([outputs, prepareStep.calls.length]).toEqual([["starting", "a.txt", "a.txt"], 3])
  expect(llm.results[0]).toContain("not allowed")
})

it("ai: ends a run that starts with an approved call, if the agent was killed meanwhile", async () => {
  await using llm = await startModel(["ls"])
  const [shield, execute] = [shieldWith(undefined, { agent: "tidier" }), recorder()]
  const settings = { ...vercelSettings(shield, llm.url, execute), toolApproval: { bash: "user-approval" } }
  const { content, responseMessages } = await Vercel.generateText({ prompt, ...settings })
  const { approvalId } = content.find(({ type }) => type === "tool-approval-request")
  await shield.kill("tidier")
  const approval = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] }
  const messages = [{ role: "user", content: prompt }, ...responseMessages, approval]
  expect(await outcome(Vercel.generateText({ messages, ...settings }))).toBe("StepBlocked Killed")
  expect([execute.calls, llm.turns]).toEqual([[], 1])
})

it("LangChain: tells the model of an input that does not fit the tool's schema, and goes on", async () => {
  await using llm = await startModel([42])
  expect(await frameworks.LangChain(shieldWith(), llm.url, expect.unreachable)).toBe("Finished.")
  expect(llm.results).toEqual([expect.stringContaining("did not match expected schema")])
})

it("refuses bad options, and options for no tool, when an adapter is built", () => {
  const shield = shieldWith()
  expect(() => guardTools(shield, { bash: {} }, { tools: { bsh: {} } })).toThrow('no tool called "bsh"')
  expect(() => guardAgentTools(shield, [], { tools: { bash: {} } })).toThrow('no tool called "bash"')
  expect(() => guardMiddleware(shield, { tools: { bash: { maxUsd: -1 } } })).toThrow("maxUsd")
})

describe("OpenAI Agents", () => {
  it("still asks a person where the tool says so, and judges the call after that", async () => {
    await using llm = await startModel(["ls", WIPE])
    const execute = recorder()
    const agent = openaiAgent(shieldWith(), llm.url, {
      execute,
      needsApproval: async (_context, { command }) => command !== "ls"
    })
    const { state, interruptions } = await Agents.run(agent, prompt)
    state.approve(interruptions[0])
    expect([(await Agents.run(agent, state)).finalOutput, execute.calls.length]).toEqual(["Finished.", 1])
    expect(llm.results[1]).toContain("not allowed")
  })

  it("guards the local shell and the editor", async () => {
    const [run, write] = [recorder({ output: [] }), recorder({ status: "completed" })]
    const tools = [
      Agents.shellTool({ shell: { run } }),
      Agents.applyPatchTool({ editor: { createFile: write, updateFile: write, deleteFile: write } })
    ]
    const [{ shell }, { editor }] = guardAgentTools(shieldWith(), tools)
    expect((await shell.run({ commands: ["cd /", "rm -rf *"] })).output).toMatchObject([
      { stderr: expect.stringContaining("not allowed") }
    ])
    expect((await editor.updateFile({ type: "update_file", path: "breakwater.policy.yaml", diff: "" })).status).toBe(
      "failed"
    )
    await shell.run({ commands: ["ls"] })
    await editor.createFile({ type: "create_file", path: "a.sh", diff: `+cd /; ${WIPE}` })
    expect([run.calls.length, write.calls.length]).toEqual([1, 1])
  })
})

describe("effect/ai", () => {
  const toolkit = Toolkit.make(
    Tool.make("bash", { parameters: Schema.Struct({ command: Schema.String }), success: Schema.String })
  )

  const converse = (commands, handler) => {
    const prompts = []
    const next = ({ prompt }) => {
      const command = commands[prompts.push(prompt) - 1]
      return [
        command
          ? { type: "tool-call", id: `call_${prompts.length}`, name: "bash", params: { command } }
          : { type: "text", text: "Finished." }
      ]
    }
    const llm = LanguageModel.make({
      generateText: (request) => Effect.sync(() => next(request)),
      streamText: () => Stream.empty
    })
    return Effect.gen(function* () {
      const chat = yield* Chat.fromPrompt(prompt)
      while ((yield* chat.generateText({ prompt: [], toolkit: guardToolkit(toolkit) })).toolCalls.length > 0);
      yield* chat.exportJson
      return prompts
        .at(-1)
        .content.filter(({ role }) => role === "tool")
        .map(({ content }) => content[0].result)
    }).pipe(
      Guard.session({ agent: "tidier" }),
      Effect.provide([
        toolkit.toLayer({ bash: handler }),
        Layer.effect(LanguageModel.LanguageModel, llm),
        Breakwater.layerMemory
      ]),
      Effect.runPromise
    )
  }

  it("gives the model the challenge of a blocked call, and goes on", async () => {
    const ran = []
    expect(await converse([WIPE, "ls"], ({ command }) => Effect.sync(() => (ran.push(command), "a.txt")))).toEqual([
      { type: "execution-denied", reason: expect.stringContaining("not allowed") },
      "a.txt"
    ])
    expect(ran).toEqual(["ls"])
  })

  it("nudges a model that repeats a call, and then ends the run", async () => {
    const repeat = (times) => converse(Array(times).fill("ls"), () => Effect.succeed("a.txt"))
    expect(await repeat(3)).toEqual(["a.txt", "a.txt", expect.stringMatching(/^a\.txt\n.*repeating yourself/s)])
    expect((await repeat(4).catch(stopOf)).reason._tag).toBe("LoopDetected")
  })

  it.each(["generateText", "streamText"])("leaves no call of a stopped batch without a result: %s", async (method) => {
    const calls = ["ls", "pwd", "date"].map((command) => ({
      type: "tool-call",
      id: command,
      name: "bash",
      params: { command }
    }))
    const llm = LanguageModel.make({
      generateText: () => Effect.succeed(calls),
      streamText: () => Stream.fromArray(calls)
    })
    const { error, parts } = await Effect.gen(function* () {
      const chat = yield* Chat.fromPrompt(prompt)
      const asked = chat[method]({ prompt: [], toolkit: guardToolkit(toolkit, { tools: { bash: { maxUsd: 0.4 } } }) })
      const error = yield* Effect.flip(Stream.isStream(asked) ? Stream.runDrain(asked) : asked)
      return { error, parts: (yield* Ref.get(chat.history)).content.flatMap(({ content }) => content) }
    }).pipe(
      Guard.session({ limits: { usd: 1 } }),
      Effect.provide([
        toolkit.toLayer({ bash: () => Effect.succeed("done") }),
        Layer.effect(LanguageModel.LanguageModel, llm),
        Breakwater.layerMemory
      ]),
      Effect.runPromise
    )
    const idsOf = (type) => parts.flatMap((part) => (part.type === type ? part.id : [])).toSorted()
    expect([stopOf(error).reason._tag, idsOf("tool-result")]).toEqual(["BudgetExceeded", idsOf("tool-call")])
  })

  it("ends the run on a kill, and on a spent budget", async () => {
    const killed = await converse(["ls", "pwd"], () => Effect.andThen(Fleet.kill("tidier"), Effect.never)).catch(stopOf)
    const spent = await converse(["ls", "pwd"], () => Effect.as(Fleet.setBudget("tidier", { usd: 0 }), "a.txt")).catch(
      stopOf
    )
    expect([killed.reason._tag, spent.reason._tag]).toEqual(["Killed", "BudgetExceeded"])
  })
})
