/** The shape of an RFC 6962 tree. It hashes nothing, so that a browser can use it too. */

/** The leaves from `from`, up to but not including `to`. */
export interface LeafRange {
  readonly from: number
  readonly to: number
}

/** The fewest perfect subtrees that cover a range, from left to right. */
export const subtreesOf = ({ from, to }: LeafRange): Array<LeafRange> => {
  const subtrees = []
  while (from < to) {
    let size = 1
    while (from % (size * 2) === 0 && from + size * 2 <= to) size *= 2
    subtrees.push({ from, to: (from += size) })
  }
  return subtrees
}

/**
 * Descends from the root toward leaf `edge - 1` until `isGoal` holds. Returns that range and its siblings, lowest first.
 */
const descend = (edge: number, size: number, isGoal: (leaves: LeafRange) => boolean) => {
  const siblings: Array<LeafRange> = []
  let leaves = { from: 0, to: size }
  while (!isGoal(leaves)) {
    let half = 1
    while (half * 2 < leaves.to - leaves.from) half *= 2
    const [left, right] = [
      { ...leaves, to: leaves.from + half },
      { ...leaves, from: leaves.from + half }
    ]
    leaves = edge <= left.to ? left : right
    siblings.unshift(leaves === left ? right : left)
  }
  return { leaves, siblings }
}

/** The ranges whose roots prove that a leaf is in a tree. */
export const inclusionPath = (index: number, size: number): Array<LeafRange> =>
  descend(index + 1, size, ({ from, to }) => to - from === 1).siblings

/** The ranges whose roots prove that a tree extends an earlier, non-empty tree. */
export const consistencyPath = (earlier: number, size: number): Array<LeafRange> => {
  const { leaves, siblings } = descend(earlier, size, ({ to }) => to === earlier)
  return leaves.from === 0 ? siblings : [leaves, ...siblings]
}
