import type * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import type { Fragment, Statement } from "effect/sql/Statement"

export type Writes = ReadonlyArray<Statement<unknown>>

export interface Insertion {
  readonly table: string
  /** The positions of the columns that hold numbers. */
  readonly numbers: ReadonlyArray<number>
  readonly onConflict: string
}

export interface RowLocks {
  /** Locks these records, adding an empty one for each that is missing, and returns their `name` and `record`. */
  readonly lockRecords: (names: ReadonlyArray<string>) => Fragment
  /** Extra columns for that query. Its transaction may then sit idle with its locks for `idleMillis`. */
  readonly settings: (idleMillis: number) => Fragment
  /** Waits for every other transaction to end, and keeps new ones waiting until this one does. */
  readonly lockAll: (idleMillis: number) => Effect.Effect<unknown, SqlError>
}

/** All that differs between SQLite and PostgreSQL. */
export interface Dialect {
  readonly sql: SqlClient
  /** The names of the existing tables that could clash with Breakwater's. */
  readonly tables: Statement<{ readonly name: string }>
  /** Makes other processes wait to migrate until this transaction ends. */
  readonly lockMigrations: Effect.Effect<unknown, SqlError>
  /** A transaction that will write. */
  readonly transaction: <A, E>(body: Effect.Effect<A, E>) => Effect.Effect<A, E | SqlError>
  /** The store's time in milliseconds, as a column. */
  readonly now: Effect.Effect<Fragment>
  /** How it locks, if its transactions can run side by side. Otherwise a transaction locks the whole store. */
  readonly locks?: RowLocks | undefined
  readonly isIn: (column: "account" | "name" | "stored.name" | "shelf", values: ReadonlyArray<string>) => Fragment
  /** Whether the column `leaf` contains the text. */
  readonly leafHas: (text: string) => Fragment
  /** A table whose column `value` has each item of a JSON list. */
  readonly rowsOf: (json: string) => Fragment
  /** Inserts many rows, in the way that this database takes fastest. */
  readonly insertRows: (into: Insertion, rows: ReadonlyArray<ReadonlyArray<unknown>>, condition: Fragment) => Writes
  /** The type of a whole-number primary key that needs no index beside its table. */
  readonly numberKey: string
  /** Runs writes in as few round trips as it can. */
  readonly writeAll: (writes: Writes) => Effect.Effect<unknown, SqlError>
  /** Gives the room of deleted rows back to the disk, if the database does not see to that itself. */
  readonly reclaim: Effect.Effect<unknown, SqlError>
  /** Clears the database's leftover copies of what was just erased, as far as it can. */
  readonly scrub: Effect.Effect<unknown>
}
