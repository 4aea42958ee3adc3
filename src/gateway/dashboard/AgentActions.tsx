/** Killing, reviving and changing a budget. */
import { useState } from "preact/hooks"
import type { BudgetMode } from "../../domain/fleet/options.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import type { Period } from "../../domain/fleet/window.ts"
import { call } from "./api.ts"
import { FormDialog } from "./components.tsx"
import { visible } from "./format.ts"

export interface AgentAction {
  readonly action: "kill" | "revive" | "budget"
  readonly status: AgentStatus
}

const windows: Record<Period, string> = {
  hour: "Each hour",
  day: "Each day",
  week: "Each week",
  month: "Each month",
  life: "Never"
}

const modes: Record<BudgetMode, string> = { enforce: "Enforce", shadow: "Shadow: alert only" }

const limits = [
  ["usd", "Dollars", "any"],
  ["tokens", "Tokens", "1"],
  ["modelCalls", "Model calls", "1"]
] as const

const BudgetDialog = ({
  status: { agent, budget },
  onClose
}: {
  readonly status: AgentStatus
  readonly onClose: () => void
}) => {
  // Send only the changed fields, so that the agent's program can still set the others.
  const save = (field: (name: string) => string) => {
    const given = [
      ...limits.map(([name]) => [name, field(name) === "" ? null : Number(field(name))] as const),
      ["per", field("per")] as const,
      ["mode", field("mode")] as const
    ]
    const changed = given.filter(([name, value]) => value !== budget[name])
    return changed.length === 0 ? Promise.resolve() : call("setBudget", { agent, budget: Object.fromEntries(changed) })
  }
  return (
    <FormDialog title={`Budget of ${visible(agent)}`} confirm="Save" onSubmit={save} onClose={onClose}>
      <div class="fields">
        {limits.map(([name, label, step]) => (
          <label key={name}>
            {label}
            <input
              name={name}
              type="number"
              min="0"
              step={step}
              placeholder="No limit"
              defaultValue={budget[name] ?? ""}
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

const ActionDialog = ({ action, status, onClose }: AgentAction & { readonly onClose: () => void }) => {
  const { agent } = status
  if (action === "budget") return <BudgetDialog status={status} onClose={onClose} />
  return action === "kill" ? (
    <FormDialog
      title={`Kill ${visible(agent)}?`}
      confirm="Kill agent"
      isDangerous
      onSubmit={(field) => call("kill", { agent, reason: field("reason") })}
      onClose={onClose}
    >
      <p>Its steps in flight are cut off on every machine, and later ones are blocked until it is revived.</p>
      <label>
        Reason
        <input name="reason" maxLength={1000} placeholder="Shown in its error and in the receipt" autocomplete="off" />
      </label>
    </FormDialog>
  ) : (
    <FormDialog
      title={`Revive ${visible(agent)}?`}
      confirm="Revive agent"
      onSubmit={() => call("revive", { agent })}
      onClose={onClose}
    >
      <p>
        {status.kill?.reason && `It was killed for: “${visible(status.kill.reason)}”. `}Its new sessions will be able to
        work and spend.
      </p>
    </FormDialog>
  )
}

/** The page owns the dialog, so that it stays open when the agent's row moves. */
export const useActionDialog = () => {
  const [pending, setPending] = useState<AgentAction>()
  return {
    openDialog: setPending,
    dialog: pending && <ActionDialog {...pending} onClose={() => setPending(undefined)} />
  }
}

export const AgentActions = ({
  status,
  openDialog
}: {
  readonly status: AgentStatus
  readonly openDialog: (pending: AgentAction) => void
}) => {
  const [name, isKilled] = [visible(status.agent), status.state === "killed"]
  return (
    <span class="actions">
      <button aria-label={`Edit the budget of ${name}`} onClick={() => openDialog({ action: "budget", status })}>
        Budget
      </button>
      <button
        class={isKilled ? "" : "danger"}
        aria-label={`${isKilled ? "Revive" : "Kill"} ${name}`}
        onClick={() => openDialog({ action: isKilled ? "revive" : "kill", status })}
      >
        {isKilled ? "Revive" : "Kill"}
      </button>
    </span>
  )
}
