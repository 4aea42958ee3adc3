/** Walks a syntax tree in execution order. Walking a node returns what is known about its output. */
import type { AndOr, CompoundList, ParsedScript, PipelineNode, Statement } from "unbash"
import { inBranch, walkAndOr } from "./branches.ts"
import { expander } from "./expand.ts"
import { iterationsOf } from "./forLoop.ts"
import { callFunction, callIfUncalled } from "./functions.ts"
import { MAX_DEPTH, STEP_WORK } from "./limits.ts"
import { redirected } from "./redirects.ts"
import { tooComplex } from "./rules.ts"
import { run } from "./run.ts"
import type { Shell } from "./shell.ts"
import { walkCommand } from "./simpleCommand.ts"
import { parseSource } from "./syntax.ts"
import { judgeSyntaxError } from "./syntaxErrors.ts"
import { noteChecked } from "./variables.ts"

const concurrent = (shell: Shell): Shell => Object.assign(shell.fork(), { isConcurrent: true })

const walkStatements = (statements: ReadonlyArray<Statement>, shell: Shell, stdin: string): string =>
  shell.nested(() => {
    let output = ""
    for (const { command, background } of statements)
      output += walk(command, background ? concurrent(shell) : shell, stdin)
    return output
  })

const walkScript = (script: ParsedScript, shell: Shell, stdin = ""): string => {
  shell.addWork(script.end - script.pos)
  if (!script.errors?.length) return walkStatements(script.commands, shell, stdin)
  if (script.errors.some(({ message }) => message.includes("nesting"))) {
    shell.flag(tooComplex)
    // The parser is slow on each level of a script that is too deep for it, so walk only the top levels.
    return shell.nested(() => walkStatements(script.commands, shell, stdin), MAX_DEPTH - 2)
  }
  const output = walkStatements(script.commands, shell, stdin)
  if (!shell.isSpeculative) judgeSyntaxError(script, shell)
  return output
}

const expand = expander(walkScript)

const runOrCall = (argv: ReadonlyArray<string>, shell: Shell, stdin: string): string => {
  const callee = shell.analysis.functions?.get(argv[0] ?? "")
  return callee ? callFunction(callee, argv.slice(1), shell, stdin, walk) : run(argv, shell, stdin)
}

const walk = (node: PipelineNode | AndOr | CompoundList, shell: Shell, stdin: string): string => {
  shell.addWork(STEP_WORK)
  const maybe = (body: CompoundList | undefined) => (body ? inBranch(shell, (branch) => walk(body, branch, stdin)) : "")
  switch (node.type) {
    case "Command":
      return walkCommand(node, expand, shell, stdin, runOrCall)
    case "CompoundList":
      return walkStatements(node.commands, shell, stdin)
    case "Pipeline": {
      const isPiped = node.commands.length > 1
      return node.commands.reduce((input, stage) => walk(stage, isPiped ? concurrent(shell) : shell, input), stdin)
    }
    case "AndOr":
      return walkAndOr(node, shell, (command) => walk(command, shell, stdin))
    case "Redirected":
      return redirected(node.redirects, expand, shell, stdin, (input) => walk(node.command, shell, input))
    case "BraceGroup":
      return walk(node.body, shell, stdin)
    case "Subshell":
    case "Coproc":
      return walk(node.body, shell.fork(), stdin)
    case "If": {
      const outputs = [node, ...node.elif].map(({ clause, then }) => {
        const { cwdOnFailure } = shell
        walk(clause, shell, stdin)
        shell.cwdOnFailure = cwdOnFailure
        return maybe(then)
      })
      return outputs.join("") + maybe(node.else)
    }
    case "Case":
      expand.list([node.word, ...node.items.flatMap(({ pattern }) => pattern)], shell)
      return node.items.map(({ body }) => maybe(body)).join("")
    case "While":
      return walk(node.clause, shell, stdin) + maybe(node.body)
    case "For":
    case "Select":
      return iterationsOf(node, expand, shell).reduce((output, value) => {
        shell.set(node.name.text, value)
        return output + walk(node.body, shell, stdin)
      }, "")
    case "ArithmeticFor":
      for (const part of [node.initialize, node.test, node.update]) if (part) expand.walkSubstitutions(part, shell)
      return maybe(node.body)
    case "Function": {
      const functions = (shell.analysis.functions ??= new Map())
      callIfUncalled(functions.get(node.name.value), walk)
      functions.set(node.name.value, { body: node.body, definedIn: shell, state: "uncalled" })
      return ""
    }
    case "TestCommand":
    case "ArithmeticCommand":
      expand.walkSubstitutions(node, shell, (word) => noteChecked(word.text, shell))
      return ""
  }
}

export const runSource = (written: string, shell: Shell, stdin: string): string => {
  const { script, source } = parseSource(written)
  const { analysis } = shell
  const outer = analysis.source
  analysis.source = source
  const output = walkScript(script, shell, stdin)
  analysis.source = outer
  return output
}

export const judgeUncalledFunctions = ({ analysis }: Shell): void => {
  for (const callee of analysis.functions?.values() ?? []) callIfUncalled(callee, walk)
}
