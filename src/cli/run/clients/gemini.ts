/** gemini-cli. It takes a hook only from its settings files, so the proxy judges its tool calls. */
import { existsSync } from "node:fs"
import { join } from "node:path"
import { inQuotes } from "../../../domain/util/text.ts"
import { type Client, goesAround, type Variables } from "./client.ts"
import { dotenvAt, refuseUrlsIn, sdkVariables } from "./sdks.ts"
import { flagsIn, foldersDownTo, homeIn, isOn, merged, readSettings, textAt } from "./settings.ts"

const WITH_KEY = "gemini-api-key"

const SYSTEM_SETTINGS =
  process.platform === "darwin"
    ? "/Library/Application Support/GeminiCli/settings.json"
    : "/etc/gemini-cli/settings.json"

const signInFrom = (env: Variables): string => {
  if (isOn(env["GOOGLE_GENAI_USE_GCA"])) return "oauth-personal"
  return isOn(env["GOOGLE_GENAI_USE_VERTEXAI"]) ? "vertex-ai" : WITH_KEY
}

export const gemini: Client = ({ args, env, cwd, routes }) => {
  const home = textAt(env, "GEMINI_CLI_HOME") ?? homeIn(env)
  const dotenv = [...foldersDownTo(cwd).toReversed(), home]
    .flatMap((folder) => [join(folder, ".gemini/.env"), join(folder, ".env")])
    .find(existsSync)
  if (dotenv) refuseUrlsIn(dotenv, env)

  const chosen = textAt(env, "GEMINI_CLI_AUTH_OVERRIDE")
  const settings = merged([
    readSettings(join(home, ".gemini/settings.json")),
    chosen ? { security: { auth: { selectedType: chosen } } } : {},
    readSettings(join(cwd, ".gemini/settings.json")),
    readSettings(textAt(env, "GEMINI_CLI_SYSTEM_SETTINGS_PATH") ?? SYSTEM_SETTINGS)
  ])
  const signIn =
    textAt(settings, "security", "auth", "selectedType") ?? signInFrom({ ...(dotenv && dotenvAt(dotenv)), ...env })
  if (signIn !== WITH_KEY && signIn !== "gateway")
    throw goesAround(
      `gemini-cli signs in with ${inQuotes(signIn)}`,
      `To use an API key for this run, set GEMINI_API_KEY and GEMINI_CLI_AUTH_OVERRIDE=${WITH_KEY}.`
    )

  return {
    args,
    // With a base URL and no way to sign in chosen, it exits.
    env: { ...sdkVariables(env, routes), GEMINI_CLI_AUTH_OVERRIDE: signIn },
    isInteractive: !flagsIn(args, { prompt: { type: "string", short: "p" } }).has("prompt")
  }
}
