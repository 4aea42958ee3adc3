/** Estimates how similar two texts are, in any script, from fixed-size sketches rather than from the texts. */

/** A bottom-k MinHash sketch: the smallest hashes of a text's words and word pairs, in ascending order. */
export type Sketch = Uint32Array

const SKETCH_SIZE = 256

/** Words, in pieces short enough for the segmenter to stay linear, and symbols such as emoji. */
const PIECE = /[\p{L}\p{M}\p{N}]{1,256}|\p{S}/gu
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u

let segmenter: Intl.Segmenter | undefined

function* wordsOf(text: string): Generator<string> {
  for (const [piece] of text.matchAll(PIECE)) {
    if (!UNSPACED.test(piece)) yield piece
    else
      for (const { segment } of (segmenter ??= new Intl.Segmenter("und", { granularity: "word" })).segment(piece))
        yield segment
  }
}

/** FNV-1a with a final mixing step. The sketch is a fair sample only if the hashes are uniformly distributed. */
const hashOf = (word: string, seed = 0x811c9dc5): number => {
  let hash = seed
  for (let index = 0; index < word.length; index++) hash = Math.imul(hash ^ word.charCodeAt(index), 0x01000193)
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b)
  return (hash ^ (hash >>> 13)) >>> 0
}

/** Letter case, spacing, punctuation and Unicode form make no difference. */
export const sketchOf = (text: string): Sketch => {
  const normal = text.normalize("NFKC").toLowerCase().trim()
  const hashes = new Set<number>()
  let previous: number | undefined
  for (const word of wordsOf(normal)) {
    if (previous !== undefined) hashes.add(hashOf(word, previous))
    hashes.add((previous = hashOf(word)))
  }
  if (hashes.size === 0) hashes.add(hashOf(normal))
  return Uint32Array.from(hashes).toSorted().slice(0, SKETCH_SIZE)
}

/** The Dice coefficient of the two texts' words and word pairs: exact for short texts, and an estimate for long ones. */
export const similarityOf = (a: Sketch, b: Sketch): number => {
  let [inA, inB, shared, seen] = [0, 0, 0, 0]
  for (; seen < SKETCH_SIZE && (inA < a.length || inB < b.length); seen++) {
    const [fromA, fromB] = [a[inA] ?? Infinity, b[inB] ?? Infinity]
    if (fromA <= fromB) inA++
    if (fromB <= fromA) inB++
    if (fromA === fromB) shared++
  }
  return (2 * shared) / (seen + shared)
}
