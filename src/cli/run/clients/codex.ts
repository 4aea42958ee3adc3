/** Codex. It ignores `OPENAI_BASE_URL`, and takes its provider and its hooks from `-c` flags. */
import { hash } from "node:crypto"
import { join } from "node:path"
import { parse, TomlError } from "smol-toml"
import { inQuotes } from "../../../domain/util/text.ts"
import { type JsonObject, objectOf } from "../../../domain/wire/json.ts"
import { type Client, goesAround, type Start } from "./client.ts"
import { hookedEvents, hookFor } from "./hookCommand.ts"
import { sdkVariables } from "./sdks.ts"
import { flagsIn, homeIn, merged, readSettings, textAt } from "./settings.ts"

const SYSTEM_CONFIG = "/etc/codex/config.toml"
/** It wins over every flag. */
const MANAGED_CONFIG = "/etc/codex/managed_config.toml"
const CHATGPT_URL = "https://chatgpt.com/backend-api/codex"

const elsewhere = ["cloud", "remote", "oss"]

/** The error gives only the line, since settings can hold keys. */
const tomlIn = (text: string): JsonObject => {
  try {
    return parse(text, { integersAsBigInt: "asNeeded" })
  } catch (error) {
    throw error instanceof TomlError ? new Error(`line ${error.line} is not valid TOML`) : error
  }
}

/** `-c a.b=value`, where a value that is not TOML is a text. */
const overrideIn = (flag: string): JsonObject => {
  const [, key = "", text = ""] = /^([^=]*)=(.*)$/s.exec(flag) ?? []
  const nested = (value: unknown) => key.split(".").reduceRight((inner, name) => ({ [name.trim()]: inner }), value)
  try {
    return objectOf(nested(tomlIn(`value = ${text}`)["value"]))
  } catch {
    return objectOf(nested(text.trim()))
  }
}

/** A JSON string is a TOML string too. */
const toToml = (value: unknown): string => {
  if (Array.isArray(value)) return `[${value.map(toToml).join(",")}]`
  if (typeof value !== "object") return JSON.stringify(value)
  return `{${Object.entries(value!).map(([key, inner]) => `${toToml(key)}=${toToml(inner)}`)}}`
}

/**
 * Codex skips a hook unless its hash is trusted. The hash is of the hook's settings, as JSON with sorted keys. If a
 * version hashes them otherwise, the hook stays silent and the proxy judges the calls.
 */
const hookOverrides = (start: Start): JsonObject => {
  const hook = hookFor("codex", start)
  const trusted = hookedEvents.map((event) => {
    const event_name = event.replace(/\B[A-Z]/g, "_$&").toLowerCase()
    const digest = hash("sha256", JSON.stringify({ event_name, hooks: [{ async: false, ...hook }] }))
    return [`/<session-flags>/config.toml:${event_name}:0:0`, { trusted_hash: `sha256:${digest}` }]
  })
  return {
    ...Object.fromEntries(hookedEvents.map((event) => [`hooks.${event}`, [{ hooks: [hook] }]])),
    "hooks.state": Object.fromEntries(trusted)
  }
}

const providerOverrides = (config: JsonObject, { env, routes }: Start): JsonObject => {
  const ownUrl = textAt(config, "openai_base_url") ?? textAt(env, "OPENAI_BASE_URL")
  const openai = routes.add(ownUrl ?? "https://api.openai.com/v1", "Codex's openai_base_url")
  // Only a request shows whether Codex is signed in with ChatGPT, short of reading its credentials.
  if (ownUrl === undefined) routes.divert("chatgpt-account-id", openai, routes.add(CHATGPT_URL, "ChatGPT's URL"))

  const others = Object.entries(objectOf(config["model_providers"])).flatMap(([name, provider]) => {
    const url = textAt(provider, "base_url")
    // A flag cannot name a key with a dot in it.
    if (name.includes(".") || url === undefined) return []
    return [[`model_providers.${name}.base_url`, routes.add(url, `The base_url of Codex's provider ${inQuotes(name)}`)]]
  })
  const overrides: JsonObject = { openai_base_url: openai, ...Object.fromEntries(others) }
  const chosen = textAt(config, "model_provider") ?? "openai"
  if (chosen === "openai" || `model_providers.${chosen}.base_url` in overrides) return overrides
  throw goesAround(`Codex uses the provider ${inQuotes(chosen)}`, "Give it a base_url, and a name with no dot.")
}

export const codex: Client = (start) => {
  const flags = flagsIn(start.args, {
    config: { type: "string", short: "c" },
    profile: { type: "string", short: "p" }
  })
  const away = elsewhere.find(flags.has)
  if (away) throw goesAround(`Codex has --${away}`, "Leave it out.")
  const managed = readSettings(MANAGED_CONFIG, tomlIn)
  if (["openai_base_url", "model_provider"].some((key) => key in managed))
    throw goesAround(`${MANAGED_CONFIG} chooses Codex's provider`, "Only an administrator can change that.")

  const home = textAt(start.env, "CODEX_HOME") ?? join(homeIn(start.env), ".codex")
  const ownFiles = flags.has("ignore-user-config")
    ? []
    : ["config.toml", ...flags.values("profile").map((name) => `${name}.config.toml`)].map((name) => join(home, name))
  const given = merged(flags.values("config").map(overrideIn))
  const config = merged([...[SYSTEM_CONFIG, ...ownFiles].map((path) => readSettings(path, tomlIn)), given])

  // Some models are offered a hosted search by default, and each of their calls would be refused.
  const dropsSearch = start.needsBounds && !("web_search" in config) && !flags.has("search")
  const overrides = {
    ...providerOverrides(config, start),
    // These would replace the hooks that the user gave as flags, so the proxy judges the calls instead.
    ...("hooks" in given ? {} : hookOverrides(start)),
    ...(dropsSearch && { web_search: "disabled" })
  }
  return {
    args: flags.withLast(Object.entries(overrides).flatMap(([key, value]) => ["-c", `${key}=${toToml(value)}`])),
    env: sdkVariables(start.env, start.routes),
    hook: "codex",
    isInteractive: !flags.positionals.some((word) => ["exec", "e", "review"].includes(word)),
    notes: dropsSearch
      ? [
          "Codex's web search is off, as nothing bounds its cost. To keep it, give the run an allowance, such as --allowance-usd 1."
        ]
      : []
  }
}
