import { readFileSync } from "node:fs"
import { parse } from "smol-toml"
import { describe, expect, it } from "vitest"
import { recognise } from "../../src/cli/run/clients/index.ts"
import { Routes } from "../../src/cli/run/routes.ts"
import { makeHome } from "../support/run.ts"

const PROXY = "http://127.0.0.1:1/secret"

/** Plans a launch in an empty home with these files. `upstreamOf` says where one of the child's URLs leads. */
const launch = (command, { env = {}, files = {}, needsBounds = false } = {}) => {
  const { home, write } = makeHome()
  write(".git/HEAD", "")
  for (const [path, content] of Object.entries(files)) write(path, content)
  const routes = new Routes(PROXY)
  const { client, words } = recognise(command)
  const start = { args: command.slice(words), env: { HOME: home, ...env }, cwd: home, routes, needsBounds }
  const planned = client({ ...start, hookUrl: `${PROXY}/hook`, waitMillis: 1000, writeFile: write })
  const upstreamOf = (url, headers = {}) => {
    expect(url).toMatch(PROXY)
    const [, name, path] = /^\/([^/]+)(.*)\/x$/.exec(routes.pathFor(`${url.slice(PROXY.length)}/x`, headers))
    return routes.upstreams.get(name).url.href.replace(/\/$/, "") + path
  }
  return { ...planned, upstreamOf, routes }
}

const upstreamsOf = (options, ...names) => {
  const { env, upstreamOf } = launch(["python", "crew.py"], options)
  return names.map((name) => upstreamOf(env[name]))
}

describe("any program", () => {
  it("is led to the makers", () => {
    expect(
      upstreamsOf({ env: { OPENAI_BASE_URL: " " } }, "OPENAI_BASE_URL", "ANTHROPIC_API_BASE", "GEMINI_API_BASE")
    ).toEqual([
      "https://api.openai.com/v1",
      "https://api.anthropic.com",
      "https://generativelanguage.googleapis.com/v1beta"
    ])
  })

  it("is led where its variables led, and one that is unset follows its sibling", () => {
    const env = {
      OPENAI_API_BASE: "https://own.example/llm/v1/\r",
      ANTHROPIC_BASE_URL: "https://one.example",
      ANTHROPIC_API_BASE: "https://two.example/v1/messages",
      GEMINI_API_BASE: "https://g.example/v1beta",
      BASE_URL: "https://own.example/llm/v1"
    }
    const names = ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "GOOGLE_GEMINI_BASE_URL", "BASE_URL"]
    expect(upstreamsOf({ env }, ...names)).toEqual([
      "https://own.example/llm/v1",
      "https://one.example",
      "https://two.example/v1/messages",
      "https://g.example",
      "https://own.example/llm/v1"
    ])
  })

  it("keeps a BASE_URL that may be something else, and reaches the proxy past an HTTP proxy", () => {
    const given = { BASE_URL: "https://shop.example", HTTP_PROXY: "http://corp.example", NO_PROXY: ".corp" }
    const { env, notes } = launch(["python"], { env: given })
    expect(env).not.toHaveProperty("BASE_URL")
    expect(notes).toEqual([expect.stringContaining("--upstream")])
    expect(env).toMatchObject({ NO_PROXY: ".corp,127.0.0.1", no_proxy: ".corp,127.0.0.1" })
  })
})

describe("Claude Code", () => {
  it("keeps the user's settings and hooks, and takes its upstream from them", () => {
    const given = { model: "opus", hooks: { PreToolUse: [{ hooks: [{ type: "command", command: "mine" }] }] } }
    const files = {
      ".claude/settings.json": `\uFEFF{\r\n"env": { "ANTHROPIC_BASE_URL": "https://saved.example" }\r\n}`,
      "mine.json": given
    }
    const env = { ANTHROPIC_BASE_URL: "https://variable.example" }
    const command = ["npx", "-y", "@anthropic-ai/claude-code@latest", "--settings=mine.json", "-p", "Hi"]
    const { args, upstreamOf, isInteractive } = launch(command, { env, files })
    const settings = JSON.parse(readFileSync(args[1], "utf8"))

    expect([args.toSpliced(1, 1), isInteractive]).toEqual([["--settings", "-p", "Hi"], false])
    expect(upstreamOf(settings.env.ANTHROPIC_BASE_URL)).toBe("https://saved.example")
    expect(settings).toMatchObject({ model: "opus", hooks: { PreToolUse: [given.hooks.PreToolUse[0], {}] } })
  })
})

describe("Codex", () => {
  const configOf = ({ args }) => parse(args.filter((_, index) => args[index - 1] === "-c").join("\n"))

  it("goes to ChatGPT only with that login", () => {
    const planned = launch(["codex", "exec", "--", "-c"])
    const url = configOf({ args: planned.args.slice(0, -2) }).openai_base_url
    expect(planned.args.slice(-2)).toEqual(["--", "-c"])
    expect(planned.upstreamOf(url)).toBe("https://api.openai.com/v1")
    expect(planned.upstreamOf(url, { "chatgpt-account-id": "a" })).toBe("https://chatgpt.com/backend-api/codex")
  })

  it("has each of its providers led through the proxy, by profile and flag too", () => {
    const files = {
      ".codex/config.toml": '[model_providers.a]\nbase_url = "https://a.example/v1"',
      ".codex/work.config.toml": 'model_provider = "a"\n[model_providers.a]\nbase_url = "https://work.example/v1"'
    }
    const planned = launch(["codex", "-p", "work", "--config", "model_providers.b.base_url=https://b.example"], {
      files
    })
    const urls = Object.values(configOf(planned).model_providers).map(({ base_url }) => planned.upstreamOf(base_url))
    expect(urls).toEqual(["https://work.example/v1", "https://b.example"])
  })

  it("loses its web search under a cap, unless the user has chosen it", () => {
    expect(configOf(launch(["codex"], { needsBounds: true })).web_search).toBe("disabled")
    expect(configOf(launch(["codex", "--search"], { needsBounds: true }))).not.toHaveProperty("web_search")
  })
})

describe("opencode", () => {
  it("keeps its plugins, and can reach the providers in its settings", () => {
    const files = {
      "opencode.jsonc": '// Mine\n{ "provider": { "own": { "options": { "baseURL": "{env:OWN}/v1" } } }, }'
    }
    const given = { OWN: "https://own.example", OPENCODE_CONFIG_CONTENT: '{ "plugin": ["mine"] }' }
    const { env, upstreamOf } = launch(["opencode"], { env: given, files })
    const [mine, [, options]] = JSON.parse(env.OPENCODE_CONFIG_CONTENT).plugin

    expect(mine).toBe("mine")
    expect(options.routes.map(([upstream]) => upstream)).toContain("https://own.example")
    expect(upstreamOf(env.ANTHROPIC_BASE_URL)).toBe("https://api.anthropic.com/v1")
  })
})

it.each([
  [["claude"], { env: { CLAUDE_CODE_USE_BEDROCK: "1" } }, "CLAUDE_CODE_USE_BEDROCK"],
  [["claude"], { files: { ".claude/settings.local.json": { env: { CLAUDE_CODE_USE_VERTEX: 1 } } } }, "USE_VERTEX"],
  [["claude", "--bg"], {}, "outside this run"],
  [["claude"], { files: { ".claude/settings.json": '{\n"key": sk-private }' } }, /line 2 is not valid JSON\.$/],
  [["codex", "--oss"], {}, "--oss"],
  [["codex"], { files: { ".codex/config.toml": 'model_provider = "amazon-bedrock"' } }, "amazon-bedrock"],
  [["codex"], { files: { ".codex/config.toml": "key = sk-private" } }, /line 1 is not valid TOML\.$/],
  [
    ["gemini"],
    { files: { ".gemini/settings.json": { security: { auth: { selectedType: "oauth-personal" } } } } },
    "oauth"
  ],
  [["gemini"], { env: { GOOGLE_GENAI_USE_VERTEXAI: "true" } }, "vertex-ai"],
  [["opencode", "run", "--pure"], {}, "no plugins"],
  [["python"], { files: { ".env": "OPENAI_BASE_URL=https://own.example/v1\r\n" } }, "Export it"],
  [["python"], { env: { OPENAI_BASE_URL: "localhost:8000" } }, "OPENAI_BASE_URL must be an http"]
])("refuses to start %j with %j", (command, options, message) => {
  expect(() => launch(command, options)).toThrow(message)
})
