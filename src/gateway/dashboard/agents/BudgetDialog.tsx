import { useState } from "preact/hooks"
import type { BudgetMode } from "../../../domain/fleet/options.ts"
import type { AgentStatus } from "../../../domain/fleet/status.ts"
import type { Period } from "../../../domain/fleet/window.ts"
import { act, call } from "../api.ts"
import { FormDialog } from "../components.tsx"
import { budgetOf, visible } from "../format.ts"
import { TimeZones } from "../ui/TimeZones.tsx"
import { asTyped, dollarsFrom, wholeNumberFrom } from "./figures.ts"

const windows: Record<Period, string> = {
  hour: "Each hour",
  day: "Each day",
  week: "Each week",
  month: "Each month",
  life: "Never"
}

const modes: Record<BudgetMode, string> = { enforce: "Enforce", shadow: "Shadow: alert only" }

const limits = [
  ["usd", "Dollars", dollarsFrom],
  ["tokens", "Tokens", wholeNumberFrom],
  ["modelCalls", "Model calls", wholeNumberFrom]
] as const

export const BudgetDialog = ({ status, onClose }: { readonly status: AgentStatus; readonly onClose: () => void }) => {
  const [seen, setSeen] = useState(status)
  const { agent, budget } = seen

  // Send only the changed fields, so that the agent's program can still set the others.
  const save = async (field: (name: string) => string) => {
    const given = [
      ...limits.map(([name, , read]) => [name, field(name) === "" ? null : read(field(name))] as const),
      ...(["per", "timeZone", "mode"] as const).map((name) => [name, field(name)] as const)
    ]
    const changed = given.filter(([name, value]) => value !== budget[name])
    if (changed.length === 0) return
    const current = await call("agent", { agent })
    if (JSON.stringify(current.budget) !== JSON.stringify(budget)) {
      setSeen(current)
      throw new Error(`Not saved: somebody changed this budget meanwhile, and it is now ${budgetOf(current)}.`)
    }
    await act("setBudget", { agent, budget: Object.fromEntries(changed), ifVersion: current.budgetVersion })
  }
  return (
    <FormDialog title={`Budget of ${visible(agent)}`} confirm="Save" onSubmit={save} onClose={onClose}>
      <div class="fields" key={JSON.stringify(budget)}>
        {limits.map(([name, label]) => (
          <label key={name}>
            {label}
            <input
              name={name}
              inputMode="decimal"
              autocomplete="off"
              placeholder="No limit"
              defaultValue={asTyped(budget[name])}
            />
          </label>
        ))}
        <label>
          Starts afresh
          <select name="per">
            {Object.entries(windows).map(([per, label]) => (
              <option key={per} value={per} selected={per === budget.per}>
                {label}
              </option>
            ))}
          </select>
        </label>
        <label>
          Time zone
          <input name="timeZone" list="zones" required autocomplete="off" defaultValue={budget.timeZone} />
          <TimeZones id="zones" />
        </label>
        <label>
          Mode
          <select name="mode">
            {Object.entries(modes).map(([mode, label]) => (
              <option key={mode} value={mode} selected={mode === budget.mode}>
                {label}
              </option>
            ))}
          </select>
        </label>
      </div>
      <p class="quiet">It applies from the agent's next step, and no restart of its program undoes it.</p>
    </FormDialog>
  )
}
