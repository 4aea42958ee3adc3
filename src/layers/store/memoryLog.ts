/** The receipts and items of the memory store. */
import type { Item, ItemQuery } from "../../domain/fleet/items.ts"
import type { Changes } from "../../domain/fleet/workingCopy.ts"
import { isSubtreeBefore, type Row } from "../../domain/log/appender.ts"
import type { LeafRange } from "../../domain/log/treeShape.ts"
import type { RowQuery } from "../../services/Store.ts"

/** A process that runs for months must not fill its heap. */
const KEPT_RECEIPTS = 20_000

const matches = (row: Row, { id, agent, follows, from = 0, to = Infinity, leafHas = [] }: RowQuery) =>
  row.index >= from &&
  row.index < to &&
  row.id === (id ?? row.id) &&
  row.agent === (agent ?? row.agent) &&
  row.follows === (follows ?? row.follows) &&
  leafHas.every((text) => row.leaf?.includes(text))

export class MemoryLog {
  private rows: Array<Row> = []
  private readonly byName = new Map<string, Item>()
  private readonly inCollections = new Map<string, Item>()
  private writes = 0

  items({ names = [], collections = [] }: ItemQuery = {}): Array<Item> {
    const inCollections = [...(collections.length > 0 ? this.inCollections.values() : [])]
    return [
      ...names.flatMap((name) => this.byName.get(name) ?? []),
      ...inCollections.filter(({ collection }) => collections === "all" || collections.includes(collection!))
    ]
  }

  receipts(query: RowQuery): Array<Row> {
    const found = this.rows.filter((row) => matches(row, query))
    return (query.newestFirst ? found.toReversed() : found).slice(0, query.limit)
  }

  write({ receipts, items }: Changes, nowMillis: number): void {
    for (const row of receipts) this.rows.push(row)
    for (const item of items) {
      if (item.record === null) this.byName.delete(item.name)
      else this.byName.set(item.name, item)
      if (item.collection === null) this.inCollections.delete(item.name)
      else this.inCollections.set(item.name, item)
    }
    if ((this.writes += receipts.length + items.length) > KEPT_RECEIPTS / 4) this.forget(nowMillis)
  }

  prune({ from, to }: LeafRange): void {
    this.rows = this.rows.filter(({ index }) => index < from || index >= to)
  }

  private forget(nowMillis: number): void {
    this.writes = 0
    this.rows = this.rows.slice(-KEPT_RECEIPTS)
    const first = this.rows[0]?.index ?? 0
    for (const { name, forgetAtMillis } of this.byName.values()) {
      if ((forgetAtMillis ?? Infinity) <= nowMillis || isSubtreeBefore(name, first)) this.byName.delete(name)
    }
  }
}
