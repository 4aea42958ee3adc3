/** The shape of an RFC 6962 tree. It hashes nothing, so that a browser can use it too. */

/** The leaves from `from`, up to but not including `to`. */
export interface Span {
  readonly from: number
  readonly to: number
}

/** The fewest perfect subtrees that cover a span, from left to right. */
export const subtreesOf = ({ from, to }: Span): Array<Span> => {
  const subtrees = []
  while (from < to) {
    let size = 1
    while (from % (size * 2) === 0 && from + size * 2 <= to) size *= 2
    subtrees.push({ from, to: (from += size) })
  }
  return subtrees
}

/**
 * Descends from the root toward leaf `edge - 1` until `isGoal` holds. Returns that span and its siblings, lowest first.
 */
const descend = (edge: number, size: number, isGoal: (span: Span) => boolean) => {
  const siblings: Array<Span> = []
  let span = { from: 0, to: size }
  while (!isGoal(span)) {
    let half = 1
    while (half * 2 < span.to - span.from) half *= 2
    const [left, right] = [
      { ...span, to: span.from + half },
      { ...span, from: span.from + half }
    ]
    span = edge <= left.to ? left : right
    siblings.unshift(span === left ? right : left)
  }
  return { span, siblings }
}

/** The spans whose roots prove that a leaf is in a tree. */
export const inclusionPath = (index: number, size: number): Array<Span> =>
  descend(index + 1, size, ({ from, to }) => to - from === 1).siblings

/** The spans whose roots prove that a tree extends an earlier, non-empty tree. */
export const consistencyPath = (earlier: number, size: number): Array<Span> => {
  const { span, siblings } = descend(earlier, size, ({ to }) => to === earlier)
  return span.from === 0 ? siblings : [span, ...siblings]
}
