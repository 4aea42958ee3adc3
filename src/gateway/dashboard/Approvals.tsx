import { useEffect, useState } from "preact/hooks"
import { linesOf } from "../../domain/approvals/lines.ts"
import type { ApprovalRequest } from "../../domain/approvals/request.ts"
import { call } from "./api.ts"
import { Card, Empty, ErrorMessage, FormDialog } from "./components.tsx"
import { count, fromNow, visible } from "./format.ts"
import { linkTo, useAction, useQuery } from "./hooks.ts"
import type { Live } from "./live.ts"

const SHOWN = 25
/** Approve is disabled for this long after a request moves, so that a click cannot land on the wrong request. */
const SETTLE_MILLIS = 500

const EXAMPLE_POLICY = `# breakwater serve --policy breakwater.policy.yaml
version: 1
rules:
  - { id: big-refunds, tool: refund, when: args.usd > 100, outcome: ask }`

const Request = ({
  request,
  position,
  onDecided
}: {
  readonly request: ApprovalRequest
  readonly position: number
  readonly onDecided: (words: string) => void
}) => {
  const { id, agent = "", accounts, runId, tool, args, cwd, rule, reason } = request
  const [action, [isRejecting, setRejecting], [settledAt, settle]] = [useAction(), useState(false), useState<number>()]
  useEffect(() => {
    const timer = setTimeout(() => settle(position), SETTLE_MILLIS)
    return () => clearTimeout(timer)
  }, [position])
  const what = `${visible(agent)}'s call of ${visible(tool)}`

  return (
    <article class="card request" aria-label={what}>
      <header>
        <h2>
          <a href={linkTo("agent", { name: agent })}>{visible(agent)}</a> asks to call <code>{visible(tool)}</code>
        </h2>
        <span class="quiet">
          Asked {fromNow(request.requestedAt)} · expires {fromNow(request.expiresAt)}
        </span>
      </header>
      <dl class="call">
        {linesOf(args).map(([label, text]) => (
          <div key={label}>
            <dt>{visible(label)}</dt>
            <dd>{text.split("\n").map(visible).join("\n")}</dd>
          </div>
        ))}
      </dl>
      <ErrorMessage error={action.error} />
      <footer>
        <p>
          {visible(reason)} <code class="quiet">{visible(rule)}</code>
          {cwd && <span class="quiet"> in {visible(cwd)}</span>}
          {accounts && <span class="quiet"> for {visible(accounts.join(", "))}</span>}
          {runId && <span class="quiet"> in the run {visible(runId)}</span>}
        </p>
        <span class="actions">
          <button onClick={() => setRejecting(true)}>Reject</button>
          <button
            class="solid"
            disabled={action.isBusy || settledAt !== position}
            onClick={() => action.run(() => call("approve", { id }).then(() => onDecided(`Approved ${what}.`)))}
          >
            Approve
          </button>
        </span>
      </footer>
      {isRejecting && (
        <FormDialog
          title={`Reject ${what}?`}
          confirm="Reject call"
          isDangerous
          onSubmit={(field) =>
            call("reject", { id, reason: field("reason") }).then(() => onDecided(`Rejected ${what}.`))
          }
          onClose={() => setRejecting(false)}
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

export const Approvals = ({ live }: { readonly live: Live }) => {
  const { value, error } = useQuery(() => call("approvals", {}), "", live.approvals.join(), 250)
  const [last, setLast] = useState<{ readonly id: string; readonly words: string }>()
  const requests = value?.filter(({ id }) => id !== last?.id)
  const decided = (id: string) => (words: string) => {
    setLast({ id, words })
    document.querySelector("main")?.focus({ preventScroll: true })
  }
  return (
    <div class="narrow">
      <header class="title">
        <h1>Approvals</h1>
        <p class="quiet push" role="status">
          {last?.words}
        </p>
      </header>
      <ErrorMessage error={error} />
      {requests?.length === 0 && (
        <Card>
          <Empty title="Nothing is waiting" code={EXAMPLE_POLICY}>
            A tool call appears here when a rule asks for a person.
          </Empty>
        </Card>
      )}
      {requests?.slice(0, SHOWN).map((request, position) => (
        <Request key={request.id} request={request} position={position} onDecided={decided(request.id)} />
      ))}
      {requests && requests.length > SHOWN && (
        <p class="quiet">{count(requests.length - SHOWN)} more wait behind these.</p>
      )}
    </div>
  )
}
