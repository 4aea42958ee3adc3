/** A map that forgets its oldest entries, and always has the last `capacity`. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  private readonly capacity: number

  constructor(capacity: number) {
    super()
    this.capacity = capacity
  }

  override set(key: Key, value: Value): this {
    super.set(key, value)
    // Many go at once, because finding a Map's first key slows down with each one that was deleted.
    if (this.size > this.capacity * 1.25) for (const old of this.keys()) if (this.size > this.capacity) this.delete(old)
    return this
  }
}
