/** What the names of a tool and of its arguments say about them. */
import { BoundedMap } from "../../util/boundedMap.ts"

const setOf = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/))

const wordsOf = (name: string): Array<string> =>
  name
    .slice(-200)
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean)

const memoize = <A>(compute: (name: string) => A) => {
  const results = new BoundedMap<string, A>(5000)
  return (name: string): A => results.get(name) ?? results.set(name, compute(name)).get(name)!
}

const toolWords = {
  shell: setOf("bash sh zsh shell terminal cmd powershell pwsh ssh subprocess spawn cli tmux"),
  powerShell: setOf("powershell pwsh"),
  sql: setOf(`sql sql3 psql pg postgres postgresql mysql mariadb sqlite sqlite3 mssql tsql plsql bigquery bq snowflake redshift
    clickhouse duckdb databricks athena trino cassandra cql d1 db database warehouse supabase migration migrations`),
  datastore: setOf("redis valkey mongo mongodb mongosh neo4j cypher"),
  code: setOf("python python3 ipython jupyter repl interpreter javascript"),
  // These say what is run only beside a word for running, or alone.
  commands: setOf("command commands process system"),
  languages: setOf("code py js typescript node ruby perl eval"),
  runs: setOf("run exec execute execution executor"),
  writes: setOf("write create save put update upload push overwrite"),
  edits: setOf("edit editor multiedit append patch replace insert"),
  deletes: setOf("delete remove rm rmdir rmtree unlink trash"),
  moves: setOf("move rename mv"),
  files: setOf("file files editor notebook fs filesystem dir directory folder path tree"),
  searches: setOf("search grep rg ripgrep find glob"),
  // These search, unless the rest of the name says otherwise.
  lookUps: setOf("tavily serper serpapi duckduckgo wikipedia retriever rag vector knowledge docs"),
  keyboards: setOf("stdin pty sendkeys"),
  inText: setOf("grep rg ripgrep glob code codebase file files web docs documentation repo repository google log logs"),
  talksOfCode: setOf("commit think thinking"),
  programs: setOf("git gh kubectl oc helm docker podman terraform tofu pulumi aws gcloud gsutil az heroku npx")
}

/** Tools for files that do not say so. */
const fileTools = setOf("write edit multiedit applypatch strreplace rm rmdir rmtree unlink mv")

export interface ToolTraits {
  /** What its main argument is, if its name says. */
  readonly runs: "shell" | "sql" | "datastore" | "code" | "something" | undefined
  readonly isPowerShell: boolean
  /** Its name is no more than `run` or `execute`. */
  readonly onlyRuns: boolean
  /** The program that it stands for, whose name its command may leave out. */
  readonly program: string | undefined
  /** It types into something, which may be a shell. */
  readonly sendsKeys: boolean
  readonly onFiles: "write" | "edit" | "delete" | "move" | undefined
  /** It is for files even if no argument is a path. */
  readonly namesFiles: boolean
  readonly searches: boolean
  /** Its arguments are only ever stored or compared: a commit message, a thought, a search in code or on the web. */
  readonly takesData: boolean
}

export const traitsOf = memoize((tool): ToolTraits => {
  // Of `mcp__server__tool`, the server's name says what is run, and only the tool's own says what is done to files.
  const [words, own] = [wordsOf(tool), wordsOf(tool.split("__").at(-1)!)]
  // Two words may be one name, as in `PowerShell` and `BigQuery`.
  const has = (group: keyof typeof toolWords, among = words) =>
    among.some((word, index) => toolWords[group].has(word) || toolWords[group].has(word + among[index + 1]))
  const isRun = (group: "commands" | "languages") => has(group, own) && (has("runs", own) || own.length === 1)
  const runsCode = has("code") || isRun("languages")
  const onFiles = (["delete", "move", "edit", "write"] as const).find((verb) => has(`${verb}s`, own))
  const looksUp = has("lookUps", own) && !onFiles && !has("runs", own) && !own.includes("sql")
  const searches = has("searches", own) || looksUp
  const namesFiles = has("files") || fileTools.has(own.join(""))
  const store = (among: Array<string>) => (["datastore", "sql"] as const).find((kind) => has(kind, among))
  const language = store(own) ?? (runsCode ? "code" : has("shell", own) || isRun("commands") ? "shell" : store(words))
  const onlyHandlesText = searches || (onFiles && namesFiles && !has("runs", own))
  return {
    runs: onlyHandlesText ? undefined : (language ?? (has("runs", own) ? "something" : undefined)),
    isPowerShell: has("powerShell"),
    onlyRuns: own.every((word) => toolWords.runs.has(word)),
    program: words.find((word) => toolWords.programs.has(word)),
    sendsKeys: has("keyboards", own),
    onFiles,
    namesFiles,
    searches,
    takesData: (has("searches", own) && has("inText")) || (has("talksOfCode", own) && !has("runs", own) && !has("sql"))
  }
})

/** `main` is whatever its tool runs, and `vague` may be anything. */
export type KeyRole =
  | "command"
  | "arguments"
  | "sql"
  | "main"
  | "vague"
  | "bound"
  | "data"
  | "path"
  | "cwd"
  | "stdin"
  | "other"

const keyWords: ReadonlyArray<readonly [KeyRole, ReadonlySet<string>]> = [
  [
    "data",
    setOf(`pattern patterns regex regexp glob diff patch commitmessage thought filetext filecontent filecontents
    oldstr newstr oldstring newstring oldtext newtext newsource`)
  ],
  [
    "command",
    setOf(`command commands cmd cmds cmdline commandline commandstring commandtext subcommand argv bash sh shell entrypoint
    run program executable`)
  ],
  ["arguments", setOf("args arguments flags")],
  ["sql", setOf("sql ddl dml cql")],
  [
    "vague",
    setOf(
      "query queries querystring querytext q input statement statements stmt script scriptcontent expression action"
    )
  ],
  ["main", setOf("code text line keys keystrokes chars migration up cell")],
  ["bound", setOf("params parameters values bindings binds")],
  ["cwd", setOf("cwd workdir workingdir workingdirectory")],
  [
    "path",
    setOf("path paths file files filepath filename dir directory folder target source src from destination dest to")
  ],
  ["stdin", setOf("stdin")]
]

/** By the whole name, and then by its last word, as in `setup_command`. */
export const roleOfKey = memoize((key): KeyRole => {
  const words = wordsOf(key)
  const roleOf = (word = "") => keyWords.find(([, names]) => names.has(word))?.[0]
  if (words[0] === "sql" && roleOf(words.at(-1)) !== "path") return "sql"
  return roleOf(words.join("")) ?? roleOf(words.at(-1)) ?? "other"
})
