/** Files as users bring them. At `scale` 10 each is ten times as large. */
import { cpSync, writeFileSync } from "node:fs"
import { join } from "node:path"

const [RULES, TURNS, CALLS] = [100, 500, 1000]

const list = (length, each) => Array.from({ length }, (_, n) => each(n))

const ruleOf = (n) => `
  - id: rule-${n}
    outcome: ask
    tool: ${n % 10 ? `tool_${n}` : "Bash"}
    when: ${n % 10 ? `args.amount > ${n}` : `args.command.matches("^deploy-${n} ")`}
    reason: A person must see this.`

const turnOf = (n) => [
  {
    role: "assistant",
    tool_calls: [
      { id: `call-${n}`, function: { name: "bash", arguments: JSON.stringify({ command: `cat src/file${n}.ts` }) } }
    ]
  },
  { role: "tool", tool_call_id: `call-${n}`, content: `export const value${n} = ${n}\n`.repeat(150) }
]

const callOf = (n) =>
  JSON.stringify({ tool: "bash", args: { command: `git log -${n} --oneline | grep fix && npm test` } })

/** Writes them to the folder, and gives their paths, or the text for those that go to standard input. */
export const inputsIn = (folder, scale) => {
  const [repository, policy, transcript] = ["repository", "policy.yaml", "transcript.json"].map((name) =>
    join(folder, name)
  )
  for (let copy = 0; copy < scale; copy++)
    cpSync(new URL("../src", import.meta.url), join(repository, `package-${copy}`), { recursive: true })
  writeFileSync(policy, `rules:${list(RULES * scale, ruleOf).join("")}\n`)
  writeFileSync(transcript, JSON.stringify(list(TURNS * scale, turnOf).flat()))
  const source = list(2000 * scale, (n) => `export const value${n} = compute(${n}, "some text")`).join("\n")
  return { repository, policy, transcript, source, calls: list(CALLS * scale, callOf).join("\n") }
}
