import { StagnationDetected } from "../reasons.ts"
import type { Rule } from "./rule.ts"
import { similarityOf, type Sketch, sketchOf } from "./similarity.ts"

const DEFAULT_SIMILARITY = 0.85

/** Allows `max` similar responses in a row, and blocks the next step. Blank responses are ignored. */
export const stagnationRule = (max: number, threshold = DEFAULT_SIMILARITY): Rule => {
  let last: Sketch | undefined
  let responses = 0
  let similarity = 0
  // Block only once. Only a new response can show progress, so later steps must be able to run.
  let hasBlocked = false

  const block = () => {
    hasBlocked = true
    return new StagnationDetected({ responses, similarity })
  }

  return {
    check: () => (responses >= max && !hasBlocked ? block() : undefined),
    finished: (_call, { response }) => {
      if (!response?.trim()) return undefined
      const sketch = sketchOf(response)
      similarity = last ? similarityOf(last, sketch) : 0
      responses = similarity >= threshold ? responses + 1 : 1
      last = sketch
      hasBlocked = false
      return responses > max ? new StagnationDetected({ responses, similarity }) : undefined
    }
  }
}
