/** Killing every agent at once. Both parts are in the frame, so they are on every page. */
import { useState } from "preact/hooks"
import { act } from "../api.ts"
import { count } from "../format.ts"
import type { Live } from "../live.ts"
import { linkTo } from "../route.ts"
import { Ago, Text } from "../ui/components.tsx"
import { FormDialog } from "../ui/FormDialog.tsx"
import { ReasonField } from "./AgentActions.tsx"

/** It stays while a kill of all is in force, since agents may have been revived by name. */
export const KillAllButton = () => {
  const [isAsking, setAsking] = useState(false)
  return (
    <>
      <button class="danger" onClick={() => setAsking(true)}>
        Kill all
      </button>
      {isAsking && (
        <FormDialog
          title="Kill all agents?"
          confirm="Kill all agents"
          isDangerous
          onSubmit={(field) => act("killAll", { reason: field("reason") })}
          onClose={() => setAsking(false)}
        >
          <p>Every step in flight is cut off. Every later one is blocked, even a new agent's, until this is lifted.</p>
          <ReasonField />
        </FormDialog>
      )}
    </>
  )
}

export const KillAllBanner = ({
  live: { killAll, overview },
  isAdmin
}: {
  readonly live: Live
  readonly isAdmin: boolean
}) => {
  const [isAsking, setAsking] = useState(false)
  const running = overview?.running ?? 0
  return (
    <>
      {killAll && (
        <div class="strip bad">
          <p role="status">
            <strong>All agents were killed</strong> <Ago at={killAll.at} />
            {killAll.reason && <Text>{`: “${killAll.reason}”`}</Text>}.{" "}
            {running > 0 && (
              <a href={linkTo("agents", { only: "running" })}>
                {count(running)} {running === 1 ? "is" : "are"} still running.
              </a>
            )}
          </p>
          {isAdmin && <button onClick={() => setAsking(true)}>Lift</button>}
        </div>
      )}
      {isAsking && (
        <FormDialog
          title="Lift the kill of all agents?"
          confirm="Lift it"
          onSubmit={() => act("reviveAll", {})}
          onClose={() => setAsking(false)}
        >
          <p>New sessions will be able to work and spend. Agents that were killed by name stay killed.</p>
        </FormDialog>
      )}
    </>
  )
}
