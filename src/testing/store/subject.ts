/** Short ways to read and write a store in a case. */
import * as Effect from "effect/Effect"
import type { Changes, Posting } from "../../domain/fleet/workingCopy.ts"
import type { Row } from "../../domain/log/appender.ts"
import type { Locked, Store, Transaction } from "../../services/Store.ts"

export const changesOf = (given: Partial<Changes>): Changes => ({
  records: [],
  postings: [],
  receipts: [],
  items: [],
  ...given
})

export const recordOf = (name: string, record: string, isBusy = false) => ({ name, record, isBusy })

export const transactionOf = (given: Partial<Transaction>): Transaction => ({
  names: [],
  shared: [],
  exclusive: false,
  inDoubt: false,
  stamp: { writer: crypto.randomUUID(), commit: 1 },
  ...given
})

/** Commits some changes. Postings and receipts always come with a record, so one is added if there is none. */
export const write = (store: Store, given: Partial<Changes>, terms: Partial<Transaction> = {}) => {
  const { records = [recordOf(" any", crypto.randomUUID())] } = given
  const transaction = transactionOf({ names: records.map(({ name }) => name), items: {}, ...terms })
  return store.transact(transaction, () => changesOf({ ...given, records }))
}

/** What a transaction reads, when it writes nothing. */
export const lockedBy = Effect.fnUntraced(function* (store: Store, terms: Partial<Transaction>) {
  let seen: Locked | undefined
  yield* store.transact(transactionOf(terms), (locked) => void (seen = locked))
  return seen!
})

export const postingOf = (given: Partial<Posting>): Posting => ({
  account: "a",
  agent: "a",
  model: "",
  bucket: 0,
  nanoUsd: 0,
  unconfirmedNanoUsd: 0,
  tokens: 0,
  modelCalls: 0,
  ...given
})

export const rowOf = (index: number, given: Partial<Row> = {}): Row => ({
  index,
  hash: `hash ${index}`,
  leaf: `leaf ${index}`,
  id: `id ${index}`,
  agent: null,
  follows: null,
  salt: null,
  ...given
})
