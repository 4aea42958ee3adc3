import { constants, zstdCompressSync, zstdDecompressSync } from "node:zlib"
import { type JsonObject, objectsOf } from "../json.ts"
import { dataOf, eventsIn, hasMarker } from "../streams/events.ts"
import type { EventKind, ReplyCall, ToolCallFormat } from "./toolCallFormat.ts"

/** Room for a call of 128,000 tokens, at an event for each. */
export const MAX_HELD_MIB = 64

/**
 * What has passed is needed only for a retry, so it is kept unparsed, and compressed in blocks of this size. Events differ
 * little, so that leaves about as many bytes as their content has, in far less time than parsing takes.
 */
const BLOCK_BYTES = 16 * 2 ** 10

const fastest = { params: { [constants.ZSTD_c_compressionLevel]: 1 } }

const NOTHING = new Uint8Array()

/**
 * Lets one streamed reply pass until its first tool call, and holds the rest. Clients start a tool as soon as its call
 * is whole, and one denied call takes back the whole turn, so no call can leave before the reply has ended.
 */
export class Holdback {
  /** What is held may have a call that cannot be judged, because it is too large or is not JSON. */
  isUnreadable = false
  private readonly format: ToolCallFormat
  private readonly request: () => JsonObject
  private kind: EventKind = "content"
  private isLetThrough = false
  private fromFirstCall: JsonObject = {}
  /** Each is a string of bytes, since a small buffer would keep a larger one alive. */
  private readonly passedBlocks: Array<string> = []
  private passedChunks: Array<Uint8Array> = []
  private passedChunkBytes = 0
  private held: Array<Uint8Array> = []
  private heldBytes = 0

  constructor(format: ToolCallFormat, request: () => JsonObject) {
    this.format = format
    this.request = request
  }

  /** Once the stream has ended. */
  get calls(): ReadonlyArray<ReplyCall> {
    return this.format.callsIn(this.fromFirstCall)
  }

  get isHolding(): boolean {
    return this.held.length > 0
  }

  /** The part of the reply that has passed. */
  get passed(): JsonObject {
    const blocks = this.passedBlocks.map((block) => zstdDecompressSync(Buffer.from(block, "latin1")))
    return [...blocks, ...this.passedChunks].reduce(this.fold, {})
  }

  /** Takes whole events, and gives the bytes that can pass now. */
  push(chunk: Uint8Array): Uint8Array {
    if (this.isLetThrough) return chunk
    if (this.isPlain(chunk)) return this.pass(chunk)
    const passing: Array<Uint8Array> = []
    for (const event of eventsIn(chunk)) {
      if (this.isPlain(event)) passing.push(event)
      else if (this.hold(event) === "content") passing.push(this.release())
    }
    return passing.length === 0 ? NOTHING : this.pass(Buffer.concat(passing))
  }

  /** The whole reply, once its stream has ended. */
  read(): JsonObject {
    return this.held.reduce(this.fold, this.passed)
  }

  release(): Uint8Array {
    this.heldBytes = 0
    return Buffer.concat(this.held.splice(0))
  }

  /** Gives what is held, and holds nothing from now on. */
  letThrough(): Uint8Array {
    this.isLetThrough = true
    this.isUnreadable = false
    this.fromFirstCall = {}
    return this.release()
  }

  private isPlain(events: Uint8Array): boolean {
    return this.kind === "content" && !hasMarker(this.format.marker, events)
  }

  /** Gives the kind of all that is now held. */
  private hold(event: Uint8Array): EventKind {
    const { marker, kindOf, fold } = this.format
    const data = dataOf(event)
    this.held.push(event)
    this.heldBytes += event.length
    this.isUnreadable ||= this.heldBytes > MAX_HELD_MIB * 2 ** 20 || (!data && hasMarker(marker, event))
    if (this.isUnreadable) return (this.kind = "call")
    if (data && this.kind !== "call") this.kind = kindOf(data, this.request) ?? this.kind
    if (data && this.kind === "call") this.fromFirstCall = fold(this.fromFirstCall, data)
    return this.kind
  }

  private pass(chunk: Uint8Array): Uint8Array {
    this.passedChunks.push(chunk)
    this.passedChunkBytes += chunk.length
    if (this.passedChunkBytes < BLOCK_BYTES) return chunk
    this.passedBlocks.push(zstdCompressSync(Buffer.concat(this.passedChunks), fastest).toString("latin1"))
    this.passedChunks = []
    this.passedChunkBytes = 0
    return chunk
  }

  private readonly fold = (reply: JsonObject, chunk: Uint8Array): JsonObject =>
    objectsOf(eventsIn(chunk).map(dataOf)).reduce(this.format.fold, reply)
}
