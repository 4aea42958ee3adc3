/** Brings a store to the current format. One that is newer, or is not ours, is refused before anything is written. */
import * as Effect from "effect/Effect"
import { inQuotes } from "../../domain/util/text.ts"
import { StoreError } from "../../services/Store.ts"
import type { Dialect } from "./Dialect.ts"

/** Each entry takes a store one format further. Once released, an entry never changes. */
const migrations: ReadonlyArray<ReadonlyArray<string>> = [
  [
    `CREATE TABLE breakwater_format (version INTEGER NOT NULL)`,
    `INSERT INTO breakwater_format VALUES (0)`,
    `CREATE TABLE breakwater_accounts (name TEXT NOT NULL PRIMARY KEY, record TEXT NOT NULL)`,
    `CREATE TABLE breakwater_spend (
      account TEXT NOT NULL, bucket BIGINT NOT NULL, agent TEXT NOT NULL, model TEXT NOT NULL,
      nano_usd BIGINT NOT NULL, unconfirmed_nano_usd BIGINT NOT NULL, tokens BIGINT NOT NULL, model_calls BIGINT NOT NULL,
      PRIMARY KEY (account, bucket, agent, model)
    )`,
    `CREATE INDEX breakwater_spend_by_time ON breakwater_spend (bucket)`,
    `CREATE TABLE breakwater_writers (writer TEXT NOT NULL PRIMARY KEY, last_commit BIGINT NOT NULL, last_day INTEGER NOT NULL)`,
    `CREATE INDEX breakwater_writers_by_day ON breakwater_writers (last_day)`,
    `CREATE TABLE breakwater_receipts (
      place NUMBER_KEY NOT NULL PRIMARY KEY, hash TEXT NOT NULL, leaf TEXT, id TEXT, agent TEXT, follows TEXT, salt TEXT
    )`,
    `CREATE INDEX breakwater_receipts_by_id ON breakwater_receipts (id) WHERE id IS NOT NULL`,
    `CREATE INDEX breakwater_receipts_by_agent ON breakwater_receipts (agent, place) WHERE agent IS NOT NULL`,
    `CREATE INDEX breakwater_receipts_by_link ON breakwater_receipts (follows) WHERE follows IS NOT NULL`,
    `CREATE TABLE breakwater_items (name TEXT NOT NULL PRIMARY KEY, shelf TEXT, forget_at_millis BIGINT, record TEXT NOT NULL)`,
    `CREATE INDEX breakwater_items_by_shelf ON breakwater_items (shelf) WHERE shelf IS NOT NULL`,
    `CREATE INDEX breakwater_items_by_age ON breakwater_items (forget_at_millis) WHERE forget_at_millis IS NOT NULL`
  ],
  [
    `ALTER TABLE breakwater_accounts ADD COLUMN busy INTEGER NOT NULL DEFAULT 0`,
    `ALTER TABLE breakwater_accounts ADD COLUMN epoch BIGINT`,
    `ALTER TABLE breakwater_accounts ADD COLUMN room_nano_usd BIGINT`,
    `ALTER TABLE breakwater_accounts ADD COLUMN room_tokens BIGINT`,
    `ALTER TABLE breakwater_accounts ADD COLUMN room_model_calls BIGINT`,
    `UPDATE breakwater_accounts SET busy = 1 WHERE record LIKE '%"leases":[{%' OR record LIKE '%"silent":[{%'`,
    `CREATE INDEX breakwater_accounts_busy ON breakwater_accounts (name) WHERE busy = 1`,
    `ALTER TABLE breakwater_writers ADD COLUMN fenced_before BIGINT NOT NULL DEFAULT 0`,
    `CREATE TABLE breakwater_queue (id SERIAL_KEY NOT NULL PRIMARY KEY, writer TEXT NOT NULL, batch TEXT NOT NULL)`
  ]
]

export const FORMAT = migrations.length

const refusal = (problem: string) => new StoreError({ problem, transient: false })

export const notOurs = (why: string): StoreError =>
  refusal(`is not a Breakwater store: ${why}. It was left as it is. Name another`)

export const checkFormat = (version: number | undefined): Effect.Effect<number, StoreError> => {
  if (version === undefined) return Effect.fail(refusal("is damaged: it does not say which format it has"))
  if (version <= FORMAT) return Effect.succeed(version)
  return Effect.fail(
    refusal(
      `has format ${version}, from a newer release, and this one reads up to format ${FORMAT}. Upgrade Breakwater`
    )
  )
}

/** Zero for a store that is empty. */
export const formatOf = Effect.fnUntraced(function* ({ sql, tables }: Dialect) {
  const names = (yield* tables).map(({ name }) => name)
  if (names.length === 0) return 0
  if (!names.includes("breakwater_format")) return yield* notOurs(`it has another program's ${inQuotes(names[0]!)}`)
  const [row] = yield* sql<{ version: number }>`SELECT version FROM breakwater_format`
  return yield* checkFormat(row?.version)
})

const withKeys = (statement: string, { numberKey, locks }: Dialect): string =>
  statement.replace("NUMBER_KEY", numberKey).replace("SERIAL_KEY", locks ? "BIGSERIAL" : "INTEGER")

export const migrate = Effect.fnUntraced(function* (dialect: Dialect) {
  const { sql } = dialect
  if ((yield* formatOf(dialect)) === FORMAT) return
  yield* dialect.transaction(
    Effect.gen(function* () {
      yield* dialect.lockMigrations
      // Another process may have got here first.
      for (const statement of migrations.slice(yield* formatOf(dialect)).flat())
        yield* sql.unsafe(withKeys(statement, dialect)).unprepared
      yield* sql`UPDATE breakwater_format SET version = ${FORMAT}`
    })
  )
})
