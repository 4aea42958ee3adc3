import { judgeEmbeddedSql } from "./embeddedSql.ts"
import { withHome } from "./expand.ts"
/**
 * Best-effort analysis of Python, JavaScript, Ruby and Perl. It sees only literals passed directly to known functions.
 */
import { judgeDelete, judgeWrite } from "./fileEffects.ts"
import { UNKNOWN } from "./placeholders.ts"
import { dropDatabase } from "./rules.ts"
import type { Shell } from "./shell.ts"

const quotedBy = (quote: string, stops = "") =>
  `${quote}[^${quote}\\\\${stops}]*(?:\\\\[^][^${quote}\\\\${stops}]*)*${quote}?`
const STRING = `"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|${quotedBy('"', "\\n")}|${quotedBy("'", "\\n")}|${quotedBy("`")}`

type Sink = (literals: ReadonlyArray<string>, shell: Shell) => unknown

const runs: Sink = ([first = "", ...rest], shell) =>
  rest.length === 0 ? shell.runSource(first) : shell.run([first, ...rest].map((arg) => withHome(arg, shell)))
const deletesTree: Sink = ([path = ""], shell) => judgeDelete(withHome(path, shell), shell, true)
const deletesFile: Sink = ([path = ""], shell) => judgeDelete(withHome(path, shell), shell, false)
const opens: Sink = ([path = "", mode = ""], shell) =>
  /^[wa]/.test(mode) && judgeWrite(withHome(path, shell), shell, mode.startsWith("w") ? "replace" : "append")
const writesFile: Sink = ([path = ""], shell) => judgeWrite(withHome(path, shell), shell, "replace")
const queries: Sink = ([sql = ""], shell) => judgeEmbeddedSql(sql, shell)
const drops: Sink = (_, shell) => shell.flag(dropDatabase)

const sinks: ReadonlyArray<readonly [names: string, sink: Sink]> = [
  ["system|[pP]open|subprocess\\.(?:run|call)|check_(?:call|output)|get(?:status)?output", runs],
  // The `exec` of a regular expression runs nothing.
  ["(?<!/[a-z]{0,4}\\.)(?:exec|execFile|spawn)(?:Sync)?|execa", runs],
  ["rmtree|remove_tree|rm_rf?|rimraf", deletesTree],
  ["(?:rm|rmdir|remove|emptyDir|rimraf)Sync|(?:fs|promises)\\.(?:rm|rmdir|remove)", deletesTree],
  ["os\\.(?:remove|unlink)|unlinkSync", deletesFile],
  ["open", opens],
  ["writeFile(?:Sync)?", writesFile],
  [
    "execute(?:script|many|RawUnsafe)?|query(?:RawUnsafe)?|exec_driver_sql|sql|raw|(?:db|database)\\.(?:exec|run)",
    queries
  ],
  ["drop_database", drops]
]

const calls = sinks.map(([names]) => `\\b(${names})(?:\\s{0,9}\\(| (?=["']))`).join("|")

/** Comments and strings are matched only to be skipped. */
const tokens = new RegExp(
  `${calls}|(?<![^\\n])[ \\t]{0,80}(!|%%(?:ba)?sh\\b|%(?:sx|system) |%%?sql\\b)|#.*|//.*|${STRING}`,
  "g"
)

const HOME =
  "(?:pathlib\\.)?Path\\.home\\(\\)|(?:os|require\\(.(?:node:)?os.\\))\\.homedir\\(\\)|process\\.env\\.HOME|os\\.environ\\[.HOME.\\]|Dir\\.home"
const HERE = "os\\.getcwd\\(\\)|(?:process|Path)\\.cwd\\(\\)"
const argument = new RegExp(
  `[\\s,[]*(?:(?:[\\w.]{0,20}(?:expanduser|Path|text|str)|shlex\\.split)\\((?=[\\w"']))?(?:(${HOME})|(${HERE})|([rfb]{0,2})(${STRING}))\\)?(\\s*[+%/]|\\.)?`,
  "y"
)

const contentOf = (literal: string, prefix: string): string => {
  const quotes = /^("""|''')/.test(literal) ? 3 : 1
  const text = literal
    .slice(quotes, -quotes)
    .replace(/\\([^])/g, (_, escaped: string) => (escaped === "n" ? "\n" : escaped))
  return prefix.includes("f") || literal.startsWith("`") ? text.replace(/\$?\{[^{}]*\}/g, UNKNOWN) : text
}

/** Reads a call's leading literal arguments. A literal that starts a longer expression gets `UNKNOWN` appended. */
const literalsAt = (source: string, start: number): { readonly values: Array<string>; readonly end: number } => {
  const values: Array<string> = []
  let end = start
  for (;;) {
    argument.lastIndex = end
    const [matched, home, here, prefix = "", literal = "", operator] = argument.exec(source) ?? []
    if (matched === undefined) return { values, end }
    end += matched.length
    // Python joins literals that have no comma between them.
    const before = /^\s*[,[]/.test(matched) ? "" : (values.pop() ?? "")
    values.push(before + (home ? "~/" : here ? "./" : contentOf(literal, prefix)) + (operator ? UNKNOWN : ""))
    if (operator || matched.endsWith(")")) return { values, end }
  }
}

export const judgeSource = (source: string, shell: Shell): void => {
  const isThrowawayDatabase = source.includes(":memory:")
  for (let position = 0; ;) {
    tokens.lastIndex = position
    const match = tokens.exec(source)
    if (!match) return
    position = tokens.lastIndex
    const sink = sinks.find((_, index) => match[index + 1] !== undefined)?.[1]
    const magic = match[sinks.length + 1]
    if (sink) {
      const { values, end } = literalsAt(source, position)
      if (values.length > 0 && !(sink === queries && isThrowawayDatabase)) sink(values, shell.forkSpeculative())
      position = end
    } else if (magic) {
      const lineEnd = magic.startsWith("%%") ? -1 : source.indexOf("\n", position)
      const command = source.slice(position, lineEnd < 0 ? undefined : lineEnd)
      if (magic.endsWith("sql")) judgeEmbeddedSql(command, shell)
      else shell.forkSpeculative().runSource(command)
      position += command.length
    }
  }
}
