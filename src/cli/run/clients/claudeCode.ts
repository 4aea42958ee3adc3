/** Claude Code. Its settings win over its variables, and the last `--settings` over all but an administrator's. */
import { join, resolve } from "node:path"
import { type JsonObject, objectOf } from "../../../domain/wire/json.ts"
import { readTextFile } from "../../../layers/textFile.ts"
import { type Client, goesAround, type Start, type Variables } from "./client.ts"
import { hookedEvents, hookFor } from "./hookCommand.ts"
import { sdkVariables } from "./sdks.ts"
import { flagsIn, homeIn, isOn, jsonIn, merged, parseSettings, readSettings, textAt, listAt } from "./settings.ts"

const MANAGED_SETTINGS = join(
  process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code",
  "managed-settings.json"
)

const CLOUD = /^CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_\w+)$/

/** With these, the conversation is held by a process that this run did not start. */
const elsewhere = { flags: ["bg", "background", "cloud", "environment"], commands: ["agents", "attach", "ultrareview"] }

const savedSettings = ({ env, cwd }: Start, sources = "user,project,local"): ReadonlyArray<JsonObject> =>
  Object.entries({
    user: join(textAt(env, "CLAUDE_CONFIG_DIR") ?? join(homeIn(env), ".claude"), "settings.json"),
    project: join(cwd, ".claude/settings.json"),
    local: join(cwd, ".claude/settings.local.json")
  }).flatMap(([source, path]) => (sources.includes(source) ? [readSettings(path)] : []))

const givenSettings = (value: string, cwd: string): JsonObject =>
  parseSettings("Claude Code's --settings", () =>
    jsonIn(value.trim().startsWith("{") ? value : readTextFile(resolve(cwd, value), 16, { orPipe: true }))
  )

export const claudeCode: Client = (start) => {
  const flags = flagsIn(start.args, {
    settings: { type: "string" },
    "setting-sources": { type: "string" },
    print: { type: "boolean", short: "p" }
  })
  const away = elsewhere.flags.find(flags.has) ?? elsewhere.commands.find((command) => command === start.args[0])
  if (away) throw goesAround(`With ${away}, Claude Code works outside this run`, "Start it in the foreground.")

  const given = givenSettings(flags.values("settings").at(-1) ?? "{}", start.cwd)
  const managed = readSettings(MANAGED_SETTINGS)
  if (textAt(managed, "env", "ANTHROPIC_BASE_URL"))
    throw goesAround(`${MANAGED_SETTINGS} sets ANTHROPIC_BASE_URL`, "Only an administrator can change that.")
  const layers = [{ env: start.env }, ...savedSettings(start, flags.values("setting-sources").at(-1)), given, managed]
  const own = objectOf(merged(layers)["env"]) as Variables
  const cloud = Object.keys(own).find(
    (name) => (CLOUD.test(name) && isOn(own[name])) || (name === "ANTHROPIC_UNIX_SOCKET" && own[name])
  )
  if (cloud) throw goesAround(`Claude Code has ${cloud} set`, "Unset it to use Anthropic's API.")

  const env = {
    // A reply may wait for a person, and Claude Code does not count a ping as a sign of life.
    CLAUDE_STREAM_IDLE_TIMEOUT_MS: own["CLAUDE_STREAM_IDLE_TIMEOUT_MS"] ?? String(start.waitMillis + 600_000),
    // Otherwise it answers a refusal by moving to an older model, and says nothing.
    CLAUDE_CODE_DISABLE_MODEL_ACCESS_FALLBACK: "1",
    ...sdkVariables(own, start.routes)
  }
  const hook = { hooks: [hookFor("claude-code", start)] }
  const hooks = Object.fromEntries(hookedEvents.map((event) => [event, [...listAt(given, "hooks", event), hook]]))
  const settings = start.writeFile("settings.json", JSON.stringify(merged([given, { env, hooks }])))
  return {
    args: ["--settings", settings, ...flags.without("settings")],
    env,
    hook: "claude-code",
    isInteractive: !flags.has("print")
  }
}
