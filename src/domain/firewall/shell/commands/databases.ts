/** Finds the statements that database clients would execute, and judges them. */
import { judgeDatastore } from "../datastore.ts"
import { judgeEmbeddedSql } from "../embeddedSql.ts"
import { isOwnFile } from "../ownFiles.ts"
import { UNKNOWN } from "../placeholders.ts"
import { dropDatabase, flushStore, ownFiles } from "../rules.ts"
import type { Shell } from "../shell.ts"
import { optionsOf } from "./options.ts"
import type { Call, Program, Programs } from "./program.ts"
import { judgeSubcommand } from "./subcommands.ts"

const judgeEmbeddedDatastore = (text: string, shell: Shell): void => {
  shell.addWork(text.length)
  shell.flagAll(judgeDatastore(text))
}

const judgeAll = (texts: ReadonlyArray<string | undefined>, { shell }: Call, runs = judgeEmbeddedSql): void => {
  for (const text of texts) if (text) runs(text, shell)
}

/** Makes the handler for a client. `flags` lists the flags whose value is a statement. */
const client =
  (flags: string, runs = judgeEmbeddedSql): Program =>
  (call) => {
    const { values } = optionsOf(call.args, `${flags} -h -u -U -d -P -S`)
    const scripts = optionsOf(call.args, "-f --file")
      .values("-f", "--file")
      .map((path) => call.shell.read(path))
    // Also match these flags directly. `-pSECRET` looks like bundled flags, one of which could swallow the statement.
    const statements = call.args.filter((_, index) => flags.split(" ").includes(call.args[index - 1] ?? ""))
    judgeAll([...new Set([...values(...flags.split(" ")), ...statements]), ...scripts, call.stdin], call, runs)
  }

const onlyReads = (statement: string): boolean =>
  /^(select\b|pragma \w+\(|\.(tables|schema|dump|headers|mode)\b)[^;\n]*;?$/i.test(statement.trim())

/** Handles clients such as `sqlite3`, whose operands are a database file and then statements. */
const embeddedDatabase: Program = (call) => {
  const { args, stdin, shell } = call
  const [file = "", ...statements] = args.filter((arg) => !/^-[\w-]+$/.test(arg))
  if (!args.includes(":memory:")) judgeAll([file, ...statements, stdin], call)
  const isReading = args.includes("-readonly") || (statements.length > 0 && statements.every(onlyReads))
  if (!isReading && isOwnFile(shell.resolve(file), shell.analysis)) shell.flag(ownFiles)
}

/** Represents the output of listing all keys, so that piping it to `xargs redis-cli del` is seen as a flush. */
const EVERY_KEY = `${UNKNOWN}*`

const redis: Program = (call) => {
  const { operands, values, has } = optionsOf(
    call.args,
    "-h -p -a -n -u -s -r -i --user --pass --cacert --cert --key --pattern"
  )
  const [verb = "", ...rest] = operands
  judgeAll([operands.join(" "), call.stdin], call, judgeEmbeddedDatastore)
  if (/^(del|unlink)$/i.test(verb) && rest.includes(EVERY_KEY)) call.shell.flag(flushStore)
  const pattern = has("--scan") ? (values("--pattern")[0] ?? "*") : /^keys$/i.test(verb) && rest[0]
  return pattern === "*" ? EVERY_KEY : UNKNOWN
}

export const databases: Programs = {
  "psql pgcli usql": client("-c --command"),
  "mysql mariadb mycli mysqlsh cqlsh cockroach hive beeline spark-sql trino presto": client("-e --execute"),
  "clickhouse clickhouse-client snowsql snow sqlcmd osql": client("-q -Q --query"),
  "sqlplus sqlcl": (call) => judgeAll([call.stdin], call),
  "sqlite sqlite3 duckdb litecli": embeddedDatabase,
  bq: (call) => {
    const { operands, has } = optionsOf(call.args)
    if (operands.includes("rm")) call.shell.flag(dropDatabase)
    if (operands.includes("query") && !has("--dry_run")) judgeAll([operands.at(-1), call.stdin], call)
  },
  "redis-cli valkey-cli keydb-cli": redis,
  "wrangler turso": (call) => {
    const output = judgeSubcommand(call)
    const { operands, values } = optionsOf(call.args, "--command")
    judgeAll(operands[1] === "shell" ? [operands[3], call.stdin] : values("--command"), call)
    return output
  },
  "cypher-shell": (call) => judgeAll([...call.args, call.stdin], call, judgeEmbeddedDatastore),
  "mongo mongosh": client("--eval", judgeEmbeddedDatastore),
  dropdb: ({ shell }) => shell.flag(dropDatabase)
}
