/** What a module must say about one provider API: how much a request can use, and what a reply says that it used. */
import type { ModelUsage, TokenKind } from "../usage.ts"
import type { JsonObject } from "./json.ts"

/** `name` is in lower case. */
export type HeaderOf = (name: string) => string | undefined

export interface RequestContext {
  readonly url: URL
  readonly header: HeaderOf
  /** Fields, input items and tool types that are declared to add no cost. */
  readonly harmless?: ReadonlyArray<string> | undefined
  /** Models that run tools by themselves. */
  readonly agentModels?: RegExp | undefined
  /** Of a format's fields for the output limit, those that are obeyed, the preferred one first. */
  readonly limitFields?: ReadonlyArray<string> | undefined
  readonly model: string
  /** The size of the request. Text never has more tokens than bytes. */
  readonly bytes: number
  /** What a stored reply or item that we metered adds to a request that names it. */
  readonly recall: (id: string) => KnownSize | undefined
}

/** The tokens that a metered prompt, reply or item brings back into a later request. */
export interface KnownSize {
  readonly tokens: number
  /** Sizes with the same source stand for the same tokens, and count once in a request. */
  readonly source: string
}

/** The most input that a request can have. */
export interface InputSize {
  readonly tokens: number
  /** The part of `tokens` that the provider has counted. The rest is a loose bound. */
  readonly measuredTokens: number
  /** Names further input whose size the request does not show, and that only the context window bounds. */
  readonly opaque?: string | undefined
}

export interface RequestBound {
  readonly input: InputSize
  /** The provider may add to the prompt, or drop from it, differently each time, so one call says nothing of the next. */
  readonly varies?: boolean
  /** The kinds of token with a price of their own that this request can lead to. */
  readonly kinds: ReadonlyArray<TokenKind>
  /** The caller's own limit on each answer. Zero where there is no answer. */
  readonly outputLimit: number | undefined
  /** The lowest limit with which the request is still valid. */
  readonly lowestOutputLimit?: number | undefined
  /** How many answers it asks for. */
  readonly answers: number
  /** Billed as output on top of each answer's limit. */
  readonly extraOutputTokens?: number
  /** Names something that not even the context window bounds. */
  readonly unbounded?: string | undefined
  /** The fields, input items and tool types that the format does not know. Each makes the request unbounded. */
  readonly unknown?: ReadonlyArray<string>
  /** Set if web search is all that makes it unbounded, and `limitSearches` can limit that. */
  readonly searches?: SearchBound | undefined
  /** The service tier that it asks for. */
  readonly tier?: string | undefined
  /** The dearer tier that an account setting can choose when the request asks for none. */
  readonly accountTier?: string | undefined
}

export interface SearchBound {
  /** The caller's own limit on the number of searches. */
  readonly limit: number | undefined
  /** The output limit applies anew after each search. */
  readonly repeatsOutput: boolean
}

/** A request to a provider's endpoint for counting tokens. */
export interface CountRequest {
  readonly url: URL
  readonly body: JsonObject
  /** The most that the parts which are not in `body` can add. */
  readonly uncountedTokens: number
}

export interface Reading {
  /** Usually one. A call that involved several models, or several passes, has one for each. */
  readonly usages: ReadonlyArray<ModelUsage>
  /** `undefined` is the standard tier. */
  readonly tier?: string | undefined
  /** The answer stopped at its output limit. */
  readonly cut?: boolean
  /** It used something, such as a hosted tool, whose fee the reply does not show. */
  readonly hiddenFees?: boolean
  /** The ids by which later requests can bring these tokens back in. */
  readonly stored?: ReadonlyArray<readonly [id: string, KnownSize]>
}

/** What is kept of a stream so far: just enough, in the shape of a whole reply, for `read`. */
export interface StreamState {
  readonly reply: JsonObject
  /** The usage in `reply` is complete, rather than a running total. */
  readonly final: boolean
  /** An answer has said that it is finished, so its usage is about to follow. */
  readonly answered?: boolean
  /** This was the event that tells the caller that the stream is complete. */
  readonly ended?: boolean
}

export interface WireFormat {
  /** For a format that names the model elsewhere than in the field `model`. */
  readonly modelIn?: (url: URL, header: HeaderOf) => string | undefined
  readonly bound: (request: JsonObject, context: RequestContext) => RequestBound
  readonly read: (reply: JsonObject) => Reading
  /** A reply does not say which tier served it, so it is taken to be the one that was asked for. */
  readonly omitsTier?: boolean
  /** The field that holds the conversation. */
  readonly messagesField?: string
  /** Sets or lowers the output limit, and keeps the request valid. `otherField` is for a host that refused the usual one. */
  readonly limitOutput?: (
    request: JsonObject,
    tokens: number,
    context: RequestContext,
    otherField?: boolean
  ) => JsonObject
  readonly limitSearches?: (request: JsonObject, searches: number) => JsonObject
  /** How to have the provider count this request's input, if it can. */
  readonly countRequest?: (request: JsonObject, context: RequestContext) => CountRequest | undefined
  readonly fold?: (state: StreamState, event: JsonObject) => StreamState
  /** The part of an event or of a whole reply that the model generated. */
  readonly outputIn?: (event: JsonObject) => unknown
  /** For a stream that reports usage only when asked. `isAnswer` picks out the event that asking adds. */
  readonly usageOption?: {
    readonly add: (request: JsonObject) => JsonObject | undefined
    readonly isAnswer: (event: JsonObject) => boolean
  }
  /** The id of a reply that is still being worked on, and whose usage a later request will fetch. */
  readonly pendingId?: (reply: JsonObject) => string | undefined
}
