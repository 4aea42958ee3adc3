import { anthropicMessages } from "../anthropicMessages.ts"
import { vertexMessages } from "../cloudMessages.ts"
import { geminiGenerate } from "../gemini.ts"
import { openaiChat } from "../openaiChat.ts"
import { openaiResponses } from "../openaiResponses.ts"
import type { WireFormat } from "../wireFormat.ts"
import { anthropicCalls } from "./anthropicCalls.ts"
import { chatCalls } from "./chatCalls.ts"
import { hasMarker } from "./events.ts"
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
