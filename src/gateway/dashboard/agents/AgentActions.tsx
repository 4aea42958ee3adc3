/** What an admin can do to one agent. Each action asks first, and names the agent. */
import type { ComponentChildren } from "preact"
import { useState } from "preact/hooks"
import type { AgentStatus } from "../../../domain/fleet/status.ts"
import { act, call } from "../api.ts"
import { dollars, visible } from "../format.ts"
import { linkTo } from "../route.ts"
import { Text } from "../ui/components.tsx"
import { FormDialog } from "../ui/FormDialog.tsx"
import { BudgetDialog } from "./BudgetDialog.tsx"

export const ReasonField = () => (
  <label>
    Reason
    <input name="reason" maxLength={1000} placeholder="Shown in the error and in the receipt" autocomplete="off" />
  </label>
)

type Dialog = (status: AgentStatus, onClose: () => void) => ComponentChildren

const dialogs = {
  budget: (status, onClose) => (
    <BudgetDialog
      title={`Budget of ${visible(status.agent)}`}
      start={status}
      read={() => call("agent", { agent: status.agent })}
      write={(change) => act("setBudget", { agent: status.agent, ...change })}
      onClose={onClose}
    >
      <p class="quiet">
        It has spent {dollars(status.spentUsd)} in this window. A change applies from its next step, and no restart
        undoes it.
      </p>
    </BudgetDialog>
  ),
  kill: ({ agent }, onClose) => (
    <FormDialog
      title={`Kill ${visible(agent)}?`}
      confirm="Kill agent"
      isDangerous
      onSubmit={(field) => act("kill", { agent, reason: field("reason") })}
      onClose={onClose}
    >
      <p>Its steps in flight are cut off on every machine, and later ones are blocked until it is revived.</p>
      <ReasonField />
    </FormDialog>
  ),
  revive: ({ agent, kill }, onClose) => (
    <FormDialog
      title={`Revive ${visible(agent)}?`}
      confirm="Revive agent"
      onSubmit={() => act("revive", { agent })}
      onClose={onClose}
    >
      <p>
        {kill?.reason && <Text>{`It was killed for: “${kill.reason}”. `}</Text>}Its new sessions will be able to work
        and spend.
      </p>
    </FormDialog>
  ),
  reset: ({ agent }, onClose) => (
    <FormDialog
      title={`Reset the spend of ${visible(agent)}?`}
      confirm="Count from zero"
      onSubmit={() => act("resetSpend", { agent })}
      onClose={onClose}
    >
      <p>It can then spend its whole budget again in this window. Reports keep the history.</p>
    </FormDialog>
  ),
  restore: ({ agent }, onClose) => (
    <FormDialog
      title={`Restore the budget of ${visible(agent)}?`}
      confirm="Restore it"
      onSubmit={() => act("restoreBudget", { agent })}
      onClose={onClose}
    >
      <p>What operators have set is dropped. The budget that its program registered applies again, or its default.</p>
    </FormDialog>
  ),
  remove: ({ agent }, onClose) => (
    <FormDialog
      title={`Remove ${visible(agent)}?`}
      confirm="Remove for good"
      isDangerous
      onSubmit={() => act("remove", { agent }).then(() => location.assign(linkTo("agents")))}
      onClose={onClose}
    >
      <p>
        Its budget, its kill and its history of spend are deleted, and its receipts stay. This does not stop it: the
        next use of its name starts a new account, with the default budget or none.
      </p>
    </FormDialog>
  )
} satisfies Record<string, Dialog>

export type OpenDialog = (action: keyof typeof dialogs, status: AgentStatus) => void

/** The page owns the dialog, so that it stays open when the agent's row moves. */
export const useActionDialog = () => {
  const [open, setOpen] = useState<Parameters<OpenDialog>>()
  const openDialog: OpenDialog = (...given) => setOpen(given)
  return { openDialog, dialog: open && dialogs[open[0]](open[1], () => setOpen(undefined)) }
}

export const AgentActions = ({
  status,
  openDialog
}: {
  readonly status: AgentStatus
  readonly openDialog: OpenDialog
}) => {
  const [name, isKilled] = [visible(status.agent), status.state === "killed"]
  return (
    <span class="actions">
      <button aria-label={`Edit the budget of ${name}`} onClick={() => openDialog("budget", status)}>
        Budget
      </button>
      <button
        class={isKilled ? "" : "danger"}
        aria-label={`${isKilled ? "Revive" : "Kill"} ${name}`}
        onClick={() => openDialog(isKilled ? "revive" : "kill", status)}
      >
        {isKilled ? "Revive" : "Kill"}
      </button>
    </span>
  )
}
