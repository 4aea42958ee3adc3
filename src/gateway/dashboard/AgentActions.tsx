/** Killing, reviving and changing a budget. */
import { useState } from "preact/hooks"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import { BudgetDialog } from "./agents/BudgetDialog.tsx"
import { act } from "./api.ts"
import { FormDialog } from "./components.tsx"
import { visible } from "./format.ts"

export interface AgentAction {
  readonly action: "kill" | "revive" | "budget"
  readonly status: AgentStatus
}

const ActionDialog = ({ action, status, onClose }: AgentAction & { readonly onClose: () => void }) => {
  const { agent } = status
  if (action === "budget") return <BudgetDialog status={status} onClose={onClose} />
  return action === "kill" ? (
    <FormDialog
      title={`Kill ${visible(agent)}?`}
      confirm="Kill agent"
      isDangerous
      onSubmit={(field) => act("kill", { agent, reason: field("reason") })}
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
      onSubmit={() => act("revive", { agent })}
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
