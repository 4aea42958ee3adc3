import { ToolRepetitionDetected } from "../reasons.ts"
import type { WatchedCall, Rule } from "./rule.ts"

/** Allows one tool to be called `max` times in a row. Steps that call no tool, such as model calls, are ignored. */
export const repetitionRule = (max: number): Rule => {
  let lastTool: string | undefined
  let repetitions = 0

  const check = ({ tool }: WatchedCall) =>
    tool !== undefined && tool === lastTool && repetitions >= max
      ? new ToolRepetitionDetected({ tool, repetitions })
      : undefined

  return {
    check,
    started: (call) => {
      if (call.tool === undefined) return
      repetitions = call.tool === lastTool ? repetitions + 1 : 1
      lastTool = call.tool
    }
  }
}
