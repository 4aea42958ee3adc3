/** A map that evicts its oldest entries. It always keeps the newest `capacity`, and can hold a quarter more. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  private readonly capacity: number

  constructor(capacity: number) {
    super()
    this.capacity = capacity
  }

  override set(key: Key, value: Value): this {
    super.set(key, value)
    // Evict in batches, because finding a Map's first key gets slower with each deleted entry.
    if (this.size > this.capacity * 1.25) for (const old of this.keys()) if (this.size > this.capacity) this.delete(old)
    return this
  }
}
