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
  /** What ends a query whose rows are to be locked. */
  readonly forUpdate: Fragment
  /**
   * Extra columns for the locking query, which configure its transaction. It may sit idle with its locks for
   * `idleMillis`.
   */
  readonly settings: (idleMillis: number) => Fragment
  readonly isIn: (column: "name" | "shelf", values: ReadonlyArray<string>) => Fragment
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
  /** Clears the database's leftover copies of what was just erased, as far as it can. */
  readonly scrub: Effect.Effect<unknown>
}
