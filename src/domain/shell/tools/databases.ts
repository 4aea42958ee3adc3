/** Database clients: finds what they would execute. */
import { judgeSql } from "../../sql/judge.ts"
import { judgeDatastore } from "../datastore.ts"
import { hasUnknowns } from "../marks.ts"
import { isOwnFile } from "../places.ts"
import { dropDatabase, ownFiles } from "../rules.ts"
import { optionsOf } from "./options.ts"
import type { Call, Program, Programs } from "./program.ts"

/** To SQL, what the shell would fill in is some name. */
const filledIn = (text: string): string => (hasUnknowns(text) ? text.replace(/[\uFDD0-\uFDD4]/g, "x") : text)

const judgeAll = (texts: ReadonlyArray<string | undefined>, { shell }: Call, judge = judgeSql): void => {
  for (const text of texts) {
    shell.spend(text?.length ?? 0)
    if (text) shell.flagAll(judge(filledIn(text)))
  }
}

const client =
  (flags: string, judge = judgeSql): Program =>
  (call) => {
    const { values } = optionsOf(call.args, `${flags} -f --file -h -u -U -d -P -S`)
    const scripts = values("-f", "--file").map((path) => call.shell.read(path))
    judgeAll([...values(...flags.split(" ")), ...scripts, call.stdin], call, judge)
  }

const onlyReads = /^\s*(select\b|pragma \w+\(|\.(tables|schema|dump|headers|mode)\b)[^;\n]*;?\s*$/i

/** The statements are operands, after the database's file. */
const embedded: Program = (call) => {
  const { args, stdin, shell } = call
  const [file = "", ...statements] = args.filter((arg) => !/^-[\w-]+$/.test(arg))
  if (!args.includes(":memory:")) judgeAll([file, ...statements, stdin], call)
  const isReading =
    args.includes("-readonly") || (statements.length > 0 && statements.every((sql) => onlyReads.test(sql)))
  if (!isReading && isOwnFile(shell.resolve(file), shell.inquiry)) shell.flag(ownFiles)
}

export const databases: Programs = {
  "psql pgcli usql": client("-c --command"),
  "mysql mariadb mycli mysqlsh cqlsh cockroach hive beeline spark-sql trino presto": client("-e --execute"),
  "clickhouse clickhouse-client snowsql snow sqlcmd osql": client("-q -Q --query"),
  "sqlplus sqlcl": (call) => judgeAll([call.stdin], call),
  "sqlite sqlite3 duckdb litecli": embedded,
  bq: (call) => {
    const { operands, has } = optionsOf(call.args)
    if (operands.includes("rm")) call.shell.flag(dropDatabase)
    if (operands.includes("query") && !has("--dry_run")) judgeAll([operands.at(-1), call.stdin], call)
  },
  "redis-cli valkey-cli keydb-cli": (call) => {
    const { operands } = optionsOf(call.args, "-h -p -a -n -u -s -r -i --user --pass --cacert --cert --key --pattern")
    judgeAll([operands.join(" "), call.stdin], call, judgeDatastore)
  },
  "mongo mongosh": client("--eval", judgeDatastore),
  dropdb: ({ shell }) => shell.flag(dropDatabase)
}
