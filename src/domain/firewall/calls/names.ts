/** Infers what a tool does, and what each argument is for, from their names. */
import { BoundedMap } from "../../util/boundedMap.ts"
import { wordSet } from "../../util/wordSet.ts"
import { wordsOf } from "../actions/vocabulary.ts"

const memoize = <A>(compute: (name: string) => A) => {
  const results = new BoundedMap<string, A>(5000)
  return (name: string): A => results.get(name) ?? results.set(name, compute(name)).get(name)!
}

const toolWords = {
  shell: wordSet("bash sh zsh shell terminal cmd powershell pwsh ssh subprocess spawn cli tmux"),
  powerShell: wordSet("powershell pwsh"),
  sql: wordSet(`sql sql3 psql pg postgres postgresql mysql mariadb sqlite sqlite3 mssql tsql plsql bigquery bq snowflake redshift
    clickhouse duckdb databricks athena trino cassandra cql d1 db database warehouse supabase migration migrations`),
  datastore: wordSet("redis valkey mongo mongodb mongosh neo4j cypher"),
  code: wordSet("python python3 ipython jupyter repl interpreter javascript"),
  // Words in the next two groups count only alone, or beside a word such as "run".
  commands: wordSet("command commands process system"),
  languages: wordSet("code py js typescript node ruby perl eval"),
  runs: wordSet("run exec execute execution executor"),
  writes: wordSet("write create save put update upload push overwrite"),
  edits: wordSet("edit editor multiedit append patch applydiff replace insert"),
  deletes: wordSet("delete remove rm rmdir rmtree unlink trash"),
  moves: wordSet("move rename mv"),
  copies: wordSet("copy cp"),
  reads: wordSet("read view cat open get show head tail grep rg"),
  describes: wordSet("info stat stats metadata exists list size"),
  sends: wordSet("send upload post share attach attachment publish gist snippet paste comment reply forward"),
  remote: wordSet("ssh sftp remote kubernetes k8s kubectl pod"),
  files: wordSet("file files editor notebook fs filesystem dir directory folder path tree"),
  searches: wordSet("search grep rg ripgrep find glob"),
  // These words imply a search, unless the name also has a word for writing, running or SQL.
  lookUps: wordSet("tavily serper serpapi duckduckgo wikipedia retriever rag vector knowledge docs"),
  keyboards: wordSet("stdin pty sendkeys"),
  inText: wordSet(
    "grep rg ripgrep glob code codebase file files web docs documentation repo repository google log logs"
  ),
  talksOfCode: wordSet("commit think thinking"),
  programs: wordSet("git gh kubectl oc helm docker podman terraform tofu pulumi aws gcloud gsutil az heroku npx")
}

/** File tools whose names contain no word for a file. */
const fileTools = wordSet("write edit multiedit applypatch strreplace rm rmdir rmtree unlink mv")

export interface ToolTraits {
  /** The words of the tool's own name, and of its server's. */
  readonly words: ReadonlyArray<string>
  readonly server: ReadonlyArray<string>
  /** The language of the tool's main argument. `something` means that it runs input of an unknown language. */
  readonly runs: "shell" | "sql" | "datastore" | "code" | "something" | undefined
  readonly isPowerShell: boolean
  /** The tool's name is just `run`, `execute` or the like. */
  readonly onlyRuns: boolean
  /** The program that the tool wraps, such as `git`. Its command may omit the program's name. */
  readonly program: string | undefined
  /** The tool sends keystrokes to a process, which may be a shell. */
  readonly sendsKeys: boolean
  readonly onFiles: "write" | "edit" | "delete" | "move" | "copy" | undefined
  /** The tool's name shows that it works on files, even if no argument is a path. */
  readonly namesFiles: boolean
  /** The tool gives the model the content of the files that it names. */
  readonly reads: boolean
  readonly sends: boolean
  /** The tool works on another machine. */
  readonly isRemote: boolean
  readonly searches: boolean
  /** The arguments are only stored or searched for: a commit message, a thought, or a code or web search. */
  readonly takesData: boolean
}

export const traitsOf = memoize((tool): ToolTraits => {
  // In `mcp__server__tool`, the server's name can give the language. Only the tool's name gives the file action.
  const [words, own] = [wordsOf(tool), wordsOf(tool.split("__").at(-1)!)]
  // Two words may be one name, as in `PowerShell` and `BigQuery`.
  const has = (group: keyof typeof toolWords, among = words) =>
    among.some((word, index) => toolWords[group].has(word) || toolWords[group].has(word + among[index + 1]))
  const isRun = (group: "commands" | "languages") => has(group, own) && (has("runs", own) || own.length === 1)
  const runsCode = has("code") || isRun("languages")
  const onFiles =
    (["delete", "move", "edit", "write"] as const).find((verb) => has(`${verb}s`, own)) ??
    (has("copies", own) && has("files") ? "copy" : undefined)
  const looksUp = has("lookUps", own) && !onFiles && !has("runs", own) && !own.includes("sql")
  const searches = has("searches", own) || looksUp
  const namesFiles = has("files") || fileTools.has(own.join(""))
  const store = (among: Array<string>) => (["datastore", "sql"] as const).find((kind) => has(kind, among))
  const language = store(own) ?? (runsCode ? "code" : has("shell", own) || isRun("commands") ? "shell" : store(words))
  const onlyHandlesText = searches || (onFiles && namesFiles && !has("runs", own))
  return {
    words: own,
    server: words.slice(0, words.length - own.length),
    runs: onlyHandlesText ? undefined : (language ?? (has("runs", own) ? "something" : undefined)),
    isPowerShell: has("powerShell"),
    onlyRuns: own.every((word) => toolWords.runs.has(word)),
    program: words.find((word) => toolWords.programs.has(word)),
    sendsKeys: has("keyboards", own),
    onFiles,
    namesFiles,
    reads: has("reads", own) && !has("describes", own),
    sends: has("sends", own) && !has("reads", own),
    isRemote: has("remote"),
    searches,
    takesData: (has("searches", own) && has("inText")) || (has("talksOfCode", own) && !has("runs", own) && !has("sql"))
  }
})

/**
 * What an argument's name implies. `main` is whatever the tool runs, `vague` may be anything, and `bound` holds the
 * values of a SQL statement's parameters.
 */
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
    wordSet(`pattern patterns regex regexp glob diff patch commitmessage thought filetext filecontent filecontents
    oldstr newstr oldstring newstring oldtext newtext newsource`)
  ],
  [
    "command",
    wordSet(`command commands cmd cmds cmdline commandline commandstring commandtext subcommand argv bash sh shell entrypoint
    run program executable`)
  ],
  ["arguments", wordSet("args arguments flags")],
  ["sql", wordSet("sql ddl dml cql")],
  [
    "vague",
    wordSet(
      "query queries querystring querytext q input statement statements stmt script scriptcontent expression action"
    )
  ],
  ["main", wordSet("code text line keys keystrokes chars migration up cell")],
  ["bound", wordSet("params parameters values bindings binds")],
  ["cwd", wordSet("cwd workdir workingdir workingdirectory")],
  [
    "path",
    wordSet("path paths file files filepath filename dir directory folder target source src from destination dest to")
  ],
  ["stdin", wordSet("stdin")]
]

/** Looks up the whole key, and then its last word, as in `setup_command`. */
export const roleOfKey = memoize((key): KeyRole => {
  const words = wordsOf(key)
  const roleOf = (word = "") => keyWords.find(([, names]) => names.has(word))?.[0]
  if (words[0] === "sql" && roleOf(words.at(-1)) !== "path") return "sql"
  return roleOf(words.join("")) ?? roleOf(words.at(-1)) ?? "other"
})
