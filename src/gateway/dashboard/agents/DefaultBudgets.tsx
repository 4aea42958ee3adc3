import { useState } from "preact/hooks"
import type { DefaultBudget } from "../../../domain/fleet/defaults.ts"
import { act, call } from "../api.ts"
import { budgetOf, visible } from "../format.ts"
import { Badge, Card, Empty, Pending, Text } from "../ui/components.tsx"
import { FormDialog } from "../ui/FormDialog.tsx"
import { usePolling } from "../ui/hooks.ts"
import { BudgetDialog } from "./BudgetDialog.tsx"
import type { Budget } from "./budgetForm.ts"

const noLimits = { usd: null, tokens: null, modelCalls: null, per: "life", also: [] } as const
const noBudget: Budget = { ...noLimits, timeZone: "UTC", billingDay: 1, alertAt: [0.8], mode: "enforce" }

const find = async (pattern: string) => (await call("defaults", {})).find((each) => each.pattern === pattern)

const NewDialog = ({ onClose }: { readonly onClose: () => void }) => {
  const start = { budget: noBudget, budgetVersion: undefined }
  return (
    <BudgetDialog
      title="New default budget"
      start={start}
      read={async () => start}
      write={async ({ budget }, field) => {
        if (await find(field("pattern"))) throw new Error("That pattern has a default budget already.")
        await act("setDefault", { pattern: field("pattern"), budget })
      }}
      onClose={onClose}
    >
      <label>
        Pattern
        <input name="pattern" placeholder="customer:*" autocomplete="off" required />
      </label>
    </BudgetDialog>
  )
}

const dialogs = {
  edit: (start: DefaultBudget, onClose: () => void) => (
    <BudgetDialog
      title={`Default budget of ${visible(start.pattern)}`}
      start={start}
      read={async () => (await find(start.pattern)) ?? { budget: noBudget, budgetVersion: undefined }}
      write={(change) => act("setDefault", { pattern: start.pattern, ...change })}
      onClose={onClose}
    />
  ),
  remove: ({ pattern, budgetVersion }: DefaultBudget, onClose: () => void) => (
    <FormDialog
      title={`Remove the default budget of ${visible(pattern)}?`}
      confirm="Remove default"
      isDangerous
      onSubmit={() => act("removeDefault", { pattern, ifVersion: budgetVersion })}
      onClose={onClose}
    >
      <p>The names that have it will have no limit, unless a shorter pattern matches them.</p>
    </FormDialog>
  )
}

export const DefaultBudgets = ({ isAdmin }: { readonly isAdmin: boolean }) => {
  const query = usePolling(() => call("defaults", {}), "", 3000)
  const [open, setOpen] = useState<"new" | readonly [keyof typeof dialogs, DefaultBudget]>()
  const close = () => setOpen(undefined)
  return (
    <div class="narrow">
      <header class="title">
        <h1>Default budgets</h1>
        {isAdmin && (
          <button class="push" onClick={() => setOpen("new")}>
            Add a default
          </button>
        )}
      </header>
      <Pending query={query} />
      {query.value?.length === 0 && (
        <Card>
          <Empty title="No default budgets">
            A default gives each name that matches a pattern a budget of its own.
          </Empty>
        </Card>
      )}
      {query.value?.map((each) => (
        <Card key={each.pattern} class="spread">
          <p>
            <strong>
              <Text>{each.pattern}</Text>
            </strong>{" "}
            <span class="quiet">{budgetOf(each.budget)}</span>{" "}
            {each.budget.mode === "shadow" && <Badge word="shadow" />}
          </p>
          {isAdmin && (
            <span class="actions">
              <button onClick={() => setOpen(["edit", each])}>Edit</button>
              <button class="danger" onClick={() => setOpen(["remove", each])}>
                Remove
              </button>
            </span>
          )}
        </Card>
      ))}
      {open === "new" ? <NewDialog onClose={close} /> : open && dialogs[open[0]](open[1], close)}
    </div>
  )
}
