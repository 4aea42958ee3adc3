/** opencode. A plugin judges its tool calls, and sends the calls of every provider through the proxy. */
import { dirname, extname, join } from "node:path"
import { pathToFileURL } from "node:url"
import { inQuotes } from "../../../domain/util/text.ts"
import { type JsonObject, objectOf } from "../../../domain/wire/json.ts"
import type { PluginOptions } from "../../hook/opencode.ts"
import { CONVERSATION_HEADER } from "../routes.ts"
import { type Client, goesAround, type Start } from "./client.ts"
import { ownPath } from "./hookCommand.ts"
import { sdkVariables } from "./sdks.ts"
import {
  flagsIn,
  foldersDownTo,
  homeIn,
  isOn,
  jsonIn,
  listAt,
  parseSettings,
  readSettings,
  textAt
} from "./settings.ts"

/** The providers that its sign-in offers first, besides those that every child gets. */
const usualProviders = [
  "https://opencode.ai/zen",
  "https://chatgpt.com/backend-api/codex",
  "https://api.githubcopilot.com"
]

const savedSettings = ({ env, cwd }: Start): ReadonlyArray<JsonObject> => {
  const folders = [
    join(textAt(env, "XDG_CONFIG_HOME") ?? join(homeIn(env), ".config"), "opencode"),
    ...foldersDownTo(cwd).flatMap((folder) => [folder, join(folder, ".opencode")]),
    join(homeIn(env), ".opencode"),
    textAt(env, "OPENCODE_CONFIG_DIR") ?? []
  ].flat()
  const files = folders.flatMap((folder) => [join(folder, "opencode.json"), join(folder, "opencode.jsonc")])
  return [files, textAt(env, "OPENCODE_CONFIG") ?? []].flat().map((path) => readSettings(path))
}

const addProvidersIn = (settings: JsonObject, { env, routes }: Start): void => {
  for (const [name, provider] of Object.entries(objectOf(settings["provider"]))) {
    const given = textAt(provider, "options", "baseURL") ?? textAt(provider, "api") ?? ""
    const url = given.replace(/\{env:([^}]+)\}/g, (_, variable: string) => env[variable] ?? "")
    if (URL.canParse(url)) routes.add(url, `The baseURL of opencode's provider ${inQuotes(name)}`)
  }
}

export const opencode: Client = (start) => {
  const { args, env, routes, hookUrl } = start
  const flags = flagsIn(args, {})
  if (flags.has("pure") || isOn(env["OPENCODE_PURE"]))
    throw goesAround("In pure mode opencode loads no plugins", "Leave out --pure and OPENCODE_PURE.")
  if (flags.has("attach") || args[0] === "attach")
    throw goesAround("With attach, opencode works in a server outside this run", "Run that server under Breakwater.")

  const given = parseSettings("OPENCODE_CONFIG_CONTENT", () => jsonIn(env["OPENCODE_CONFIG_CONTENT"] ?? ""))
  for (const settings of [...savedSettings(start), given]) addProvidersIn(settings, start)
  for (const url of usualProviders) routes.add(url, url)
  const variables = sdkVariables(env, routes)

  // Before it loads any plugin it installs a package from npm, and with no network it would retry for over a minute.
  const forStart = "npm_config_fetch_retries" in env ? {} : { npm_config_fetch_retries: "0" }
  const options: PluginOptions = {
    hookUrl,
    origin: new URL(hookUrl).origin,
    routes: routes.pairs,
    header: CONVERSATION_HEADER,
    unset: Object.keys(forStart)
  }
  const plugin = pathToFileURL(join(dirname(ownPath()), `hook/opencode${extname(ownPath())}`)).href
  return {
    args,
    env: {
      ...variables,
      ...forStart,
      // Unlike Anthropic's SDK, it does not add the version.
      ANTHROPIC_BASE_URL: variables["ANTHROPIC_BASE_URL"]!.replace(/(\/v1)?$/, "/v1"),
      OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...given, plugin: [...listAt(given, "plugin"), [plugin, options]] })
    },
    hook: "opencode",
    isInteractive: !flags.positionals.some((word) => ["run", "serve", "web", "acp"].includes(word))
  }
}
