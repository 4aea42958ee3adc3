interface Node<A> {
  readonly value: A
  previous: Node<A> | undefined
  next: Node<A> | undefined
  isLinked: boolean
}

/**
 * A queue from which any value can be removed at once. A `Set` is slower for this. Under constant adding and deleting,
 * V8 keeps its old tables linked together, and the garbage collector copies everything that was ever in them.
 */
export class LinkedList<A> {
  private head: Node<A> | undefined
  private tail: Node<A> | undefined

  get first(): A | undefined {
    return this.head?.value
  }

  /** Gives the function that removes the value again, which may be called more than once. */
  append(value: A): () => void {
    const node: Node<A> = { value, previous: this.tail, next: undefined, isLinked: true }
    if (this.tail) this.tail.next = node
    else this.head = node
    this.tail = node
    return () => this.unlink(node)
  }

  *[Symbol.iterator](): Generator<A> {
    for (let node = this.head; node; node = node.next) yield node.value
  }

  private unlink(node: Node<A>): void {
    if (!node.isLinked) return
    const { previous, next } = node
    if (previous) previous.next = next
    else this.head = next
    if (next) next.previous = previous
    else this.tail = previous
    node.previous = node.next = undefined
    node.isLinked = false
  }
}
