import * as Predicate from "effect/Predicate"
import type { TokenKind } from "../../usage.ts"
import { inQuotes } from "../../util/text.ts"
import { type JsonObject, objectOf, textOf } from "../json.ts"
import type { KnownSize, RequestContext, SearchBound } from "../wireFormat.ts"
import type { Vocabulary } from "./vocabulary.ts"
import { MAX_SEARCHES } from "./webSearch.ts"

/** Providers add prompts of their own. The most that was seen in recorded traffic is 304 tokens over the bytes. */
export const HIDDEN_PROMPT_TOKENS = 1000

/** A built-in tool that runs on the client is a few bytes in the request, and a long description in the prompt. */
export const BUILT_IN_TOOL_TOKENS = 2000
export const BUILT_IN_TOOLSET_TOKENS = 8000

/** Models count at most 32 tokens a second, and the thinnest MP3 is over 1,300 base64 characters a second. */
const AUDIO_CHARACTERS_PER_TOKEN = 16

/** How many causes of an unbounded cost a refusal names. */
const MAX_CAUSES = 5

/** Adds up a request's input: its bytes, with each piece of media counted by its own rule instead. */
export class InputBound {
  private tokens: number
  private readonly kinds = new Set<TokenKind>(["cacheRead"])
  private readonly recalled = new Set<string>()
  private measuredTokens = 0
  private opaque: string | undefined
  private readonly unbounded: Array<string> = []
  private readonly unknown: Array<string> = []
  private readonly harmless: RequestContext["harmless"]
  private searches: SearchBound | undefined

  constructor({ bytes, harmless, model, agentModels }: RequestContext) {
    this.tokens = bytes + HIDDEN_PROMPT_TOKENS
    this.harmless = harmless
    if (agentModels?.test(model)) this.addUnbounded("a model that runs tools by itself", model)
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

  /** Anthropic's mark, or one like it. */
  addCacheMark(mark: unknown): void {
    this.mayUse("cacheWrite", objectOf(mark)["ttl"] === "1h" ? "cacheWriteHour" : "cacheWrite")
  }

  /** `name` is the word by which it can be declared harmless. It gives whether `what` was added. */
  addUnbounded(what: string, name: string): boolean {
    const isNew = !this.harmless?.includes(name) && !this.unbounded.includes(what) && this.unbounded.length < MAX_CAUSES
    if (isNew) this.unbounded.push(what)
    return isNew
  }

  /** A tool that is not known to run on the client. `searches` is given for a web search that can be limited. */
  addHostedTool(type: unknown, searches?: SearchBound): void {
    const name = textOf(type) ?? ""
    const isFirst = this.unbounded.length === 0
    if (!this.addUnbounded(`the hosted tool ${inQuotes(name)}`, name)) this.searches = undefined
    else if (isFirst && (searches?.limit ?? 0) <= MAX_SEARCHES) this.searches = searches
  }

  /** Makes the request unbounded unless the format's bound covers this name. */
  check(given: unknown, { noun, isBounded }: Vocabulary): void {
    const name = textOf(given) ?? ""
    const known = isBounded.get(name)
    if (known) return
    // A key that is not a plain name may be content.
    const shown = /^[\w.:-]{0,64}$/.test(name) ? name : "…"
    if (this.addUnbounded(`the ${noun} ${inQuotes(shown)}`, name) && known === undefined) this.unknown.push(shown)
  }

  /** Checks each field that is set. `spell` gives the vocabulary's spelling of a key. */
  checkFields(owner: JsonObject, fields: Vocabulary, spell?: (key: string) => string): void {
    for (const key in owner) {
      const value = owner[key]
      const isSet = Array.isArray(value) ? value.length > 0 : Predicate.isNotNullish(value)
      if (isSet) this.check(spell ? spell(key) : key, fields)
    }
  }

  total() {
    const { tokens, measuredTokens, opaque, unbounded, unknown } = this
    return {
      input: { tokens, measuredTokens, opaque },
      kinds: [...this.kinds],
      unbounded: unbounded.join(" and ") || undefined,
      unknown,
      searches: unbounded.length === 1 ? this.searches : undefined
    }
  }
}

const lengthOf = (data: unknown): number => textOf(data)?.length ?? 0
