import type { ComponentChildren } from "preact"
import { useState } from "preact/hooks"
import type { BudgetMode } from "../../../domain/fleet/options.ts"
import { budgetOf } from "../format.ts"
import { FormDialog } from "../ui/FormDialog.tsx"
import { TimeZones } from "../ui/TimeZones.tsx"
import { type Budget, type BudgetChange, changeFrom, formOf, type LimitForm, newLimit } from "./budgetForm.ts"

const MAX_LIMITS = 9

const periods = { hour: "Each hour", day: "Each day", week: "Each week", month: "Each month", life: "Never" }
const modes: Record<BudgetMode, string> = { enforce: "Enforce", shadow: "Shadow: alert only" }

/** The labelled controls of a form, each for one of its texts. */
const controlsOf = <Form extends object>(form: Form, onChange: (form: Form) => void) => ({
  input: (name: keyof Form, label: string, attributes: object = {}) => (
    <label>
      {label}
      <input
        autocomplete="off"
        {...attributes}
        value={String(form[name])}
        onInput={({ currentTarget }) => onChange({ ...form, [name]: currentTarget.value })}
      />
    </label>
  ),
  select: (name: keyof Form, label: string, choices: Record<string, string>) => (
    <label>
      {label}
      <select
        value={String(form[name])}
        onChange={({ currentTarget }) => onChange({ ...form, [name]: currentTarget.value })}
      >
        {Object.entries(choices).map(([value, words]) => (
          <option key={value} value={value}>
            {words}
          </option>
        ))}
      </select>
    </label>
  )
})

/** The amounts are text boxes, since a number box drops what it cannot read: `2,50` would be 250, and `abc` no limit. */
const Limit = ({
  limit,
  index,
  onChange
}: {
  readonly limit: LimitForm
  readonly index: number
  readonly onChange: (replacement: ReadonlyArray<LimitForm>) => void
}) => {
  const { input, select } = controlsOf(limit, (changed) => onChange([changed]))
  const amount = { inputMode: "decimal", placeholder: "No limit" }
  return (
    <div class="fields limit" role="group" aria-label={`Limit ${index + 1}`}>
      {input("usd", "Dollars", amount)}
      {input("tokens", "Tokens", amount)}
      {input("modelCalls", "Model calls", amount)}
      {select("per", "Starts afresh", index === 0 ? periods : { ...periods, rolling: "Rolling" })}
      {limit.per === "rolling" && input("rolling", "Over the last")}
      {index > 0 && (
        <button type="button" class="plain" onClick={() => onChange([])}>
          Remove
        </button>
      )}
    </div>
  )
}

interface Versioned {
  readonly budget: Budget
  readonly budgetVersion: string | undefined
}

interface Props {
  readonly title: string
  readonly start: Versioned
  readonly read: () => Promise<Versioned>
  readonly write: (
    change: { readonly budget: BudgetChange; readonly ifVersion: string | undefined },
    field: (name: string) => string
  ) => Promise<void>
  readonly onClose: () => void
  readonly children?: ComponentChildren
}

export const BudgetDialog = ({ title, start, read, write, onClose, children }: Props) => {
  const [[seen, setSeen], [form, setForm]] = [useState(start), useState(() => formOf(start.budget))]
  const { input, select } = controlsOf(form, setForm)

  const save = async (field: (name: string) => string) => {
    const budget = changeFrom(form, seen.budget)
    if (Object.keys(budget).length === 0 && seen.budgetVersion !== undefined) return
    try {
      await write({ budget, ifVersion: seen.budgetVersion }, field)
    } catch (error) {
      if ((error as Error).name !== "Conflict") throw error
      const current = await read()
      setSeen(current)
      setForm(formOf(current.budget))
      const words = `somebody changed this budget meanwhile, and it is now ${budgetOf(current.budget)}`
      throw new Error(`Not saved: ${words}. The form shows it as it is now.`, { cause: error })
    }
  }
  return (
    <FormDialog title={title} confirm="Save" class="wide" onSubmit={save} onClose={onClose}>
      {children}
      {form.limits.map((limit, index) => (
        <Limit
          key={index}
          limit={limit}
          index={index}
          onChange={(replacement) => setForm({ ...form, limits: form.limits.toSpliced(index, 1, ...replacement) })}
        />
      ))}
      {form.limits.length < MAX_LIMITS && (
        <button type="button" class="start" onClick={() => setForm({ ...form, limits: [...form.limits, newLimit] })}>
          Add a limit
        </button>
      )}
      <div class="fields">
        {input("timeZone", "Time zone", { list: "zones", required: true })}
        {input("billingDay", "Billing day", { inputMode: "numeric", required: true })}
        {input("alertAt", "Alert at", { placeholder: "No alert" })}
        {select("mode", "Mode", modes)}
        <TimeZones id="zones" />
      </div>
    </FormDialog>
  )
}
