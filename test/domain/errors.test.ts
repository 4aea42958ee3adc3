import { inspect } from "node:util"
import { BudgetExceeded, StepBlocked, ToolRepetitionDetected } from "breakwater"
import { expect, it } from "vitest"

it("says what happened and what to do, wherever the error is printed", () => {
  const reason = new BudgetExceeded({ limit: "usd", max: 1, spent: 0.9625, needed: 0.05 })
  const error = new StepBlocked({ step: "plan", reason })
  expect(error.message).toBe(
    `Step "plan" was blocked before it started. $0.05 on top of the $0.9625 spent is over the limit of $1.00, which had $0.0375 left. Raise limits.usd if the work needs more.`
  )
  for (const printed of [inspect(error), JSON.stringify(error), error.stack])
    expect(printed).toContain("Raise limits.usd")
})

it("does not let a name from a model steer the terminal", () => {
  const tool = `\u001b[2J\u009b\u202e\n${"x".repeat(900)}`
  const { message } = new StepBlocked({ step: tool, reason: new ToolRepetitionDetected({ tool, repetitions: 2 }) })
  expect(message).not.toMatch(/[\p{Cc}\p{Cf}]/u)
  expect(message.length).toBeLessThan(500)
})

it("lets a library add to a stop's message, as LangChain 1.0 does", () => {
  const reason = new ToolRepetitionDetected({ tool: "search", repetitions: 2 })
  const [changed, other] = [new StepBlocked({ reason }), new StepBlocked({ reason })]
  changed.message = `In middleware: ${changed.message}`
  expect(changed.message).toBe(`In middleware: ${other.message}`)
})
