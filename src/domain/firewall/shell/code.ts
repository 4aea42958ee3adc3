/**
 * Best-effort analysis of Python, JavaScript, Ruby and Perl. It sees only literals passed directly to known functions.
 */
import { actionIn } from "../actions/phrase.ts"
import { actionsOfRequest } from "../actions/request.ts"
import { wordsOf } from "../actions/vocabulary.ts"
import { judgeEmbeddedSql } from "./embeddedSql.ts"
import { withHome } from "./expand.ts"
import { judgeDelete, judgeWrite } from "./fileEffects.ts"
import { ENVIRONMENT, TOKEN, UNKNOWN } from "./placeholders.ts"
import { dropDatabase } from "./rules.ts"
import { isSecretVariable, judgeSent, judgeShown, secretAt } from "./secrets.ts"
import type { Shell } from "./shell.ts"

const quotedBy = (quote: string, stops = "") =>
  `${quote}[^${quote}\\\\${stops}]*(?:\\\\[^][^${quote}\\\\${stops}]*)*${quote}?`
const STRING = `"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|${quotedBy('"', "\\n")}|${quotedBy("'", "\\n")}|${quotedBy("`")}`

/** A call in the source. `nearby` is its line and the next few, which hold its other arguments and the use of its result. */
interface Site {
  readonly name: string
  readonly nearby: string
  /** The first URL in the source, which a computed one probably starts with. */
  readonly baseUrl: string | undefined
  /** The source works on a throwaway copy, as a test does. */
  readonly isThrowaway: boolean
}

type Sink = (literals: ReadonlyArray<string>, shell: Shell, site: Site) => unknown

const runs: Sink = ([first = "", ...rest], shell) =>
  rest.length === 0 ? shell.runSource(first) : shell.run([first, ...rest].map((arg) => withHome(arg, shell)))
const deletesTree: Sink = ([path = ""], shell) => judgeDelete(withHome(path, shell), shell, true)
const deletesFile: Sink = ([path = ""], shell) => judgeDelete(withHome(path, shell), shell, false)
const readsFile: Sink = ([path = ""], shell, { nearby }) => {
  const secret = secretAt(withHome(path, shell).replace(UNKNOWN, ""), shell)
  if (/\.(post|put)\(|\bfetch\(/.test(nearby)) judgeSent(secret.replace(TOKEN, ""), [], shell)
  else if (/\b(print|console\.log|puts)\b(?![( ]f?["'][^{]*$)/m.test(nearby)) judgeShown(secret, shell)
}
const opens: Sink = ([path = "", mode = ""], shell, site) =>
  /^[wa]/.test(mode)
    ? judgeWrite(withHome(path, shell), shell, mode.startsWith("w") ? "replace" : "append")
    : readsFile([path], shell, site)
const writesFile: Sink = ([path = ""], shell) => judgeWrite(withHome(path, shell), shell, "replace")
const queries: Sink = ([sql = ""], shell) => judgeEmbeddedSql(sql, shell)
const drops: Sink = (literals, shell) => literals.length > 0 && shell.flag(dropDatabase)
const printsEnvironment: Sink = (_, shell, { nearby }) => {
  const [printed, name] =
    /(?:print|log)\((?:(?:dict|json\.dumps|JSON\.stringify)\(){0,2}(?:os\.environ|os\.getenv|process\.env)(?:\)|(?:\.get)?[.[(]["']?(\w+)["']?[\])]{1,2}(?![[.]| [ia!=]))/.exec(
      nearby
    ) ?? []
  if (printed && (name === undefined || isSecretVariable(name))) judgeShown(ENVIRONMENT, shell)
}
const requests: Sink = (literals, shell, { name, nearby, baseUrl }) => {
  const given = literals.find((literal) => literal.includes("/")) ?? ""
  const url = given.includes("://") ? given : baseUrl && `${baseUrl}/${given}`
  const method = /\.(delete|post)$/.exec(name)?.[1] ?? /["'](DELETE|POST)["']/i.exec(nearby)?.[1] ?? "GET"
  for (const action of url ? actionsOfRequest({ method, url, body: nearby }) : []) shell.judge(action)
}
/** Judges a client library's method by its name. A method such as `deleteUser` is usually the program's own, and passes. */
const callsService: Sink = (_, shell, { name, isThrowaway }) => {
  const action = isThrowaway || /all$/i.test(name) ? undefined : actionIn({ terms: [wordsOf(name)] })
  if (action?.object !== "identity") shell.judge(action)
}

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
  ["drop_database", drops],
  ["readFile(?:Sync)?|File\\.read|Path(?=\\([^()]{0,200}\\)\\.read_text)", readsFile],
  [
    "(?:p?print|log)(?=\\((?:(?:dict|json\\.dumps|JSON\\.stringify)\\(){0,2}(?:os|process)\\.(?:get)?env)",
    printsEnvironment
  ],
  ["(?:requests|httpx|axios|got|ky|session|client|api)\\.(?:delete|post|request)|fetch|Request", requests],
  [
    "(?<=\\.)(?:delete|drop|terminate|purge)(?:_|(?=[A-Z]))\\w{2,40}|(?:Delete|Terminate|Purge)\\w{2,40}Command",
    callsService
  ]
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

const linesAround = (source: string, position: number): string =>
  source
    .slice(Math.max(0, position - 100), position)
    .split("\n")
    .at(-1) +
  source
    .slice(position, position + 300)
    .split("\n", 3)
    .join("\n")

export const judgeSource = (source: string, shell: Shell): void => {
  const isThrowawayDatabase = source.includes(":memory:")
  const isThrowaway = isThrowawayDatabase || /localhost|127\.0\.0\.1|sqlite|mock|moto|test/i.test(source)
  const baseUrl = /(?<=["'`])https?:\/\/[^\s"'`{]+/.exec(source)?.[0]
  for (let position = 0; ;) {
    tokens.lastIndex = position
    const match = tokens.exec(source)
    if (!match) return
    position = tokens.lastIndex
    const found = sinks.findIndex((_, index) => match[index + 1] !== undefined)
    const sink = sinks[found]?.[1]
    const magic = match[sinks.length + 1]
    if (sink) {
      const { values, end } = literalsAt(source, position)
      const site = { name: match[found + 1]!, nearby: linesAround(source, match.index), baseUrl, isThrowaway }
      shell.addWork(site.nearby.length)
      if (!(sink === queries && isThrowawayDatabase)) sink(values, shell.forkSpeculative(), site)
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
