/**
 * One transaction's copy of some items. An item is a record that a store keeps by name beside the accounts, such as an
 * approval.
 */

/** A record that is kept by name beside the accounts. */
export interface Item {
  readonly name: string
  /** The items of a collection can be listed together. In SQL this is the column `shelf`. */
  readonly collection: string | null
  /** When the store may drop it. */
  readonly forgetAtMillis: number | null
  /** `null` erases it. */
  readonly record: string | null
}

/** The items with these names, and all those in these collections. */
export interface ItemQuery {
  readonly names?: ReadonlyArray<string> | undefined
  readonly collections?: ReadonlyArray<string> | "all" | undefined
}

export class Items {
  private readonly known: Map<string, Item>
  private readonly changed = new Set<string>()

  constructor(read: ReadonlyArray<Item> = []) {
    this.known = new Map(read.map((item) => [item.name, item]))
  }

  /** The items that were read or written, and belong to a collection. */
  get inCollections(): Array<Item> {
    return [...this.known.values()].filter(({ collection }) => collection !== null)
  }

  get changes(): Array<Item> {
    return Array.from(this.changed, (name) => this.known.get(name)!)
  }

  get(name: string): string | undefined {
    return this.known.get(name)?.record ?? undefined
  }

  put(
    name: string,
    record: string | null,
    place: { readonly collection?: string; readonly forgetAtMillis?: number } = {}
  ) {
    this.known.set(name, {
      name,
      record,
      collection: place.collection ?? null,
      forgetAtMillis: place.forgetAtMillis ?? null
    })
    this.changed.add(name)
  }
}
