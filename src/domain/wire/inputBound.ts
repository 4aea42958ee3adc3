import type { TokenKind } from "../usage.ts"
import { textOf } from "./json.ts"
import type { KnownSize } from "./wireFormat.ts"

/** Providers add prompts of their own. The most that was seen in recorded traffic is 304 tokens over the bytes. */
export const HIDDEN_PROMPT_TOKENS = 1000

/** A built-in tool that runs on the client is a few bytes in the request, and a long description in the prompt. */
export const BUILT_IN_TOOL_TOKENS = 2000
export const BUILT_IN_TOOLSET_TOKENS = 8000

/** Models count at most 32 tokens a second, and the thinnest MP3 is over 1,300 base64 characters a second. */
const AUDIO_CHARACTERS_PER_TOKEN = 16

/** Adds up a request's input: its bytes, with each piece of media counted by its own rule instead. */
export class InputBound {
  private tokens: number
  private readonly kinds = new Set<TokenKind>(["cacheRead"])
  private readonly recalled = new Set<string>()
  private measuredTokens = 0
  private opaque: string | undefined
  private unbounded: string | undefined

  constructor(bytes: number) {
    this.tokens = bytes + HIDDEN_PROMPT_TOKENS
  }

  add(tokens: number): void {
    this.tokens += tokens
  }

  mayUse(...kinds: ReadonlyArray<TokenKind>): void {
    for (const kind of kinds) this.kinds.add(kind)
  }

  /** `data` is the image itself, or its address. */
  addImage(data: unknown, tokens: number): void {
    this.tokens += tokens - lengthOf(data)
    this.mayUse("imageInput")
  }

  /** Other formats can pack silence into almost nothing, so their size says nothing of their length. */
  addAudio(data: unknown, format: unknown): void {
    this.mayUse("audioInput", "cachedAudioInput")
    if (!/\b(wav|mp3|mpeg)$/i.test(textOf(format) ?? "")) return this.addOpaque("an audio file", data)
    this.tokens += Math.ceil(lengthOf(data) / AUDIO_CHARACTERS_PER_TOKEN) - lengthOf(data)
  }

  addStored(stored: KnownSize | undefined, what: string): void {
    if (!stored) return this.addOpaque(what)
    if (this.recalled.has(stored.source)) return
    this.recalled.add(stored.source)
    this.tokens += stored.tokens
    this.measuredTokens += stored.tokens
  }

  addOpaque(what: string, data?: unknown): void {
    this.tokens -= lengthOf(data)
    this.opaque ??= what
  }

  addUnbounded(what: string | undefined): void {
    this.unbounded ??= what
  }

  total() {
    const { tokens, measuredTokens, opaque, unbounded } = this
    return { input: { tokens, measuredTokens, opaque }, kinds: [...this.kinds], unbounded }
  }
}

const lengthOf = (data: unknown): number => textOf(data)?.length ?? 0
