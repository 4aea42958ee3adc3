/** A budget as the texts of a form, and the change that an edit of them stands for. */
import type { DefaultBudget } from "../../../domain/fleet/defaults.ts"
import type { BudgetMode } from "../../../domain/fleet/options.ts"
import type { Period } from "../../../domain/fleet/window.ts"
import type { InputOf } from "../../../protocol/routes.ts"
import { asTyped, dollarsFrom, percentagesFrom, wholeNumberFrom } from "./figures.ts"

export type Budget = DefaultBudget["budget"]
export type BudgetChange = InputOf<"setBudget">["budget"]

export interface LimitForm {
  readonly usd: string
  readonly tokens: string
  readonly modelCalls: string
  readonly per: Period | "rolling"
  readonly rolling: string
}

export interface BudgetForm {
  /** The first is the budget's own, and the others are its `also`. */
  readonly limits: ReadonlyArray<LimitForm>
  readonly timeZone: string
  readonly billingDay: string
  readonly alertAt: string
  readonly mode: BudgetMode
}

export const newLimit: LimitForm = { usd: "", tokens: "", modelCalls: "", per: "day", rolling: "10 minutes" }

export const formOf = (budget: Budget): BudgetForm => ({
  limits: [{ ...budget, rolling: null }, ...budget.also].map(({ usd, tokens, modelCalls, per, rolling }) => ({
    usd: asTyped(usd),
    tokens: asTyped(tokens),
    modelCalls: asTyped(modelCalls),
    per: per ?? "rolling",
    rolling: rolling ?? newLimit.rolling
  })),
  timeZone: budget.timeZone,
  billingDay: String(budget.billingDay),
  alertAt: budget.alertAt.map((share) => `${Number((share * 100).toPrecision(12))}%`).join(", "),
  mode: budget.mode
})

const limitFrom = ({ usd, tokens, modelCalls, per, rolling }: LimitForm, index: number) => {
  const figure = (text: string, read: (text: string) => number) => (text.trim() === "" ? null : read(text.trim()))
  if (index > 0 && `${usd}${tokens}${modelCalls}`.trim() === "")
    throw new Error(`Limit ${index + 1} has no amount. Give it one, or remove it.`)
  return {
    usd: figure(usd, dollarsFrom),
    tokens: figure(tokens, wholeNumberFrom),
    modelCalls: figure(modelCalls, wholeNumberFrom),
    ...(per === "rolling" ? { rolling: rolling.trim().toLowerCase() } : { per })
  }
}

/** Throws what is wrong with the first text that cannot be read. */
const budgetFrom = ({ limits, timeZone, billingDay, alertAt, mode }: BudgetForm): BudgetChange => {
  const [own, ...also] = limits.map(limitFrom)
  const calendar = { timeZone: timeZone.trim(), billingDay: wholeNumberFrom(billingDay.trim()) }
  return { ...own, also, ...calendar, alertAt: percentagesFrom(alertAt), mode }
}

/** Only what was edited, so that the agent's program can still set the rest. */
export const changeFrom = (form: BudgetForm, before: Budget): BudgetChange => {
  const old: Record<string, unknown> = budgetFrom(formOf(before))
  const entries = Object.entries(budgetFrom(form))
  return Object.fromEntries(entries.filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(old[name])))
}
