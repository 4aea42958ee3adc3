/** Spots a script that keeps sending one prompt, such as "Continue", while the model's replies bring nothing new. */
import { isDeepStrictEqual } from "node:util"
import { crc32 } from "node:zlib"
import { BoundedMap } from "../util/boundedMap.ts"
import type { Conversation } from "../wire/conversation.ts"
import { digestOf, digestOfResult } from "./digest.ts"
import { type Assessment, isNew, isOld, Tolerance, toleratedSteps } from "./tolerance.ts"

const REMEMBERED = 5000
/** Enough for the tolerance, with a few tool calls after each prompt. */
const TURNS_READ = 200
const RECENT_TURNS = 20

export const wordsIn = (text: string): ReadonlyArray<number> =>
  [...new Set(text.toLowerCase().match(/\p{sc=Han}|[\p{L}\p{N}]+/gu))].map((word) => crc32(word))

export class Prompts {
  /** Digests of the prompts, the words and the results so far. */
  private readonly seen = new BoundedMap<string | number, true>(REMEMBERED)
  private tolerance = new Tolerance()
  private hadNews = true

  /** One new word in a longer reply may be only a counter. */
  replied(words: ReadonlyArray<number>, results: ReadonlyArray<string>): void {
    const newWords = words.filter((word) => this.add(word)).length
    const newResults = results.filter((result) => this.add(result)).length
    this.hadNews ||= newResults > 0 || newWords > 1 || newWords * 3 > words.length
  }

  prompted(prompt: string): Assessment {
    const isFresh = this.add(prompt) || this.hadNews
    this.hadNews = false
    if (!isFresh) return this.tolerance.count("repeatedPrompts")
    this.tolerance = new Tolerance()
    return isNew
  }

  private add(digest: string | number): boolean {
    return !this.seen.has(digest) && Boolean(this.seen.set(digest, true))
  }
}

/** Judges a conversation's last prompt. The earlier turns are read only if a recent one has the same prompt. */
export const judgePrompt = ({ turns, prompt }: Conversation): Assessment => {
  const isRepeated = () => turns.slice(-RECENT_TURNS).some((turn) => isDeepStrictEqual(turn.prompt, prompt))
  if (turns.length <= toleratedSteps.repeatedPrompts || !isRepeated()) return isOld
  const prompts = new Prompts()
  for (const turn of turns.slice(-TURNS_READ)) {
    if (turn.prompt) prompts.prompted(digestOf(turn.prompt))
    const results = turn.calls.map(
      ({ tool, args, answer }) => digestOf([tool, args]) + digestOfResult(answer?.result).digest
    )
    prompts.replied(wordsIn(turn.text), results)
  }
  return prompts.prompted(digestOf(prompt))
}
