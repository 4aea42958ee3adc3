/** Tells the coding agents by name. */
import { parse } from "node:path"
import { claudeCode } from "./claudeCode.ts"
import type { Client } from "./client.ts"
import { codex } from "./codex.ts"
import { gemini } from "./gemini.ts"
import { opencode } from "./opencode.ts"
import { anyProgram } from "./sdks.ts"

const agents = [
  { name: "claude", npm: "@anthropic-ai/claude-code", client: claudeCode },
  { name: "codex", npm: "@openai/codex", client: codex },
  { name: "gemini", npm: "@google/gemini-cli", client: gemini },
  { name: "opencode", npm: "opencode-ai", client: opencode }
]

const packageRunners = ["npx", "bunx", "pnpx"]

export interface Recognised {
  readonly name: string
  readonly client: Client
  readonly isCodingAgent: boolean
  /** How many of the command's words start the program. The rest are its own arguments. */
  readonly words: number
}

export const recognise = (command: ReadonlyArray<string>): Recognised => {
  const { name: program } = parse(command[0]!)
  const at = packageRunners.includes(program) ? command.findIndex((word, index) => index > 0 && word[0] !== "-") : 0
  const word = at > 0 ? command[at]!.replace(/(?<=.)@.*/, "") : program
  const agent = agents.find(({ name, npm }) => word === name || word === npm)
  return agent
    ? { name: agent.name, client: agent.client, isCodingAgent: true, words: at + 1 }
    : { name: program, client: anyProgram, isCodingAgent: false, words: 1 }
}
