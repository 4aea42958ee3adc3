/** One transaction's working copy of what a store keeps by name beside the accounts, such as approvals. */

export interface Item {
  readonly name: string
  /** Items on a shelf can be listed. */
  readonly collection: string | null
  /** When the store may drop it. */
  readonly forgetAtMillis: number | null
  /** `null` erases it. */
  readonly record: string | null
}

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

  /** Those that were read or have been put, and are on some shelf. */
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
