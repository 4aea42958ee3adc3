import { anthropicMessages } from "../formats/anthropicMessages.ts"
import { vertexMessages } from "../formats/cloudMessages.ts"
import { geminiGenerate } from "../formats/gemini.ts"
import { openaiChat } from "../formats/openaiChat.ts"
import { openaiResponses } from "../formats/openaiResponses.ts"
import { hasMarker } from "../streams/events.ts"
import type { WireFormat } from "../wireFormat.ts"
import { anthropicCalls } from "./anthropicCalls.ts"
import { chatCalls } from "./chatCalls.ts"
import { geminiCalls } from "./geminiCalls.ts"
import { responsesCalls } from "./responsesCalls.ts"
import type { ToolCallFormat } from "./toolCallFormat.ts"

/** The formats whose tool calls can be read. */
export const toolCallFormats: ReadonlyMap<WireFormat, ToolCallFormat> = new Map([
  [anthropicMessages, anthropicCalls],
  [vertexMessages, anthropicCalls],
  [openaiChat, chatCalls],
  [openaiResponses, responsesCalls],
  [geminiGenerate, geminiCalls]
])

/** Whether the model may answer this request with calls that cannot be read. `format` is its format, if it is one of those. */
export const hidesCalls = (request: Uint8Array, format: ToolCallFormat | undefined): boolean =>
  (!format || (format.unreadableRequest !== undefined && hasMarker(format.unreadableRequest, request))) &&
  hasMarker(/"tools"\s*:\s*\[\s*\{/, request)
