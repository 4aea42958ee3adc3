/** One request for approval. It keeps its place when it ends, and says how it did. */
import type { RefObject } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import type { ApprovalRequest } from "../../../domain/approvals/request.ts"
import type { OutputOf } from "../../../protocol/routes.ts"
import { act, call } from "../api.ts"
import { visible } from "../format.ts"
import { linkTo } from "../route.ts"
import { Ago, Badge, ErrorMessage, Text } from "../ui/components.tsx"
import { FormDialog } from "../ui/FormDialog.tsx"
import { useAction, useQuery } from "../ui/hooks.ts"
import { Arguments } from "./Arguments.tsx"

type Status = OutputOf<"approval">

const SETTLE_MILLIS = 500

/** False for a moment after the element appears or moves, so that a click meant for something else cannot land on it. */
const useIsSettled = (element: RefObject<HTMLElement | null>): boolean => {
  const [[isSettled, setSettled], last] = [useState(false), useRef({ top: -1, timer: 0 }).current]
  useLayoutEffect(() => {
    const top = element.current?.offsetTop
    if (top === undefined || top === last.top) return
    clearTimeout(last.timer)
    Object.assign(last, { top, timer: setTimeout(() => setSettled(true), SETTLE_MILLIS) })
    setSettled(false)
  })
  return isSettled
}

const endingOf = ({ state, by, note }: Status): string => {
  if (state === "expired") return "It expired, and the call did not run."
  if (state === "withdrawn") return "Its step ended or its agent was killed, and the call did not run."
  return `${state === "rejected" ? "Rejected" : "Approved"}${by ? ` by ${by}` : ""}${note ? `: “${note}”` : "."}`
}

const Ending = ({ status, cameTooLate }: { readonly status: Status; readonly cameTooLate: boolean }) => (
  <>
    <Badge word={status.state === "used" ? "approved" : status.state} />
    <span>
      {cameTooLate && <strong>Your answer came too late. </strong>}
      <Text>{endingOf(status)}</Text> <a href={linkTo("receipt", { id: status.request.receiptId })}>Receipt</a>
    </span>
  </>
)

/** `isListed` is whether the gateway's latest list of pending requests had it. */
export const Request = ({ request, isListed }: { readonly request: ApprovalRequest; readonly isListed: boolean }) => {
  const { id, agent = "", accounts, runId, tool, args, cwd, rule, reason } = request
  const [card, footer] = [useRef<HTMLElement>(null), useRef<HTMLElement>(null)]
  const [action, isSettled] = [useAction(), useIsSettled(footer)]
  const [isRejecting, setRejecting] = useState(false)
  const [ownAnswer, setOwnAnswer] = useState<"taken" | "too late">()
  const isOver = !isListed || ownAnswer !== undefined
  const status = useQuery(async () => (isOver ? call("approval", { id }) : undefined), `${id} ${isOver}`)
  const ending = status.value?.state === "pending" ? undefined : status.value
  const canAnswer = !isOver || status.value?.state === "pending"
  const what = `${visible(agent)}'s call of ${visible(tool)}`

  // The focus goes to the card and not to the next button, so that a second Enter approves nothing.
  const keepFocus = () => card.current!.focus({ preventScroll: true })
  const answer = (name: "approve" | "reject", reason?: string) =>
    act(name, { id, reason }).then(
      () => setOwnAnswer("taken"),
      (error: Error) => (error.name === "NotPending" ? setOwnAnswer("too late") : Promise.reject(error))
    )
  const approve = ({ detail: clicks }: MouseEvent) => {
    if (clicks > 1) return
    keepFocus()
    void action.run(() => answer("approve"))
  }

  return (
    <article ref={card} class={`card request ${ending ? "ended" : ""}`} aria-label={what} tabIndex={-1}>
      <header>
        <h2>
          <a href={linkTo("agent", { name: agent })}>
            <Text>{agent}</Text>
          </a>{" "}
          asks to call{" "}
          <code>
            <Text>{tool}</Text>
          </code>
        </h2>
        <a href={linkTo("approval", { id })} aria-label={`Link to the request ${id}`}>
          <code>{id}</code>
        </a>
      </header>
      {args !== null && <Arguments args={args} />}
      <p>
        <Text>{reason}</Text>{" "}
        <span class="quiet">
          <code>{visible(rule)}</code>
          {cwd && (
            <>
              {" "}
              in <Text>{cwd}</Text>
            </>
          )}
          {accounts && (
            <>
              {" "}
              for <Text>{accounts.join(", ")}</Text>
            </>
          )}
          {runId && (
            <>
              {" "}
              in the run <Text>{runId}</Text>
            </>
          )}
        </span>
      </p>
      <ErrorMessage error={ending ? undefined : (action.error ?? status.error)} />
      <footer ref={footer}>
        <p class="ending" role="status">
          {ending && <Ending status={ending} cameTooLate={ownAnswer === "too late"} />}
        </p>
        {canAnswer && (
          <>
            <span class="quiet">
              Asked <Ago at={request.requestedAt} /> · expires <Ago at={request.expiresAt} />
            </span>
            <span class="actions push">
              <button onClick={() => setRejecting(true)}>Reject</button>
              <button class="solid" disabled={action.isBusy || !isSettled} onClick={approve}>
                Approve
              </button>
            </span>
          </>
        )}
      </footer>
      {isRejecting && (
        <FormDialog
          title={`Reject ${what}?`}
          confirm="Reject call"
          isDangerous
          onSubmit={(field) => answer("reject", field("reason"))}
          onClose={() => (setRejecting(false), keepFocus())}
        >
          <label>
            Reason
            <input name="reason" maxLength={1000} placeholder="The agent's model is told this" autocomplete="off" />
          </label>
        </FormDialog>
      )}
    </article>
  )
}
