/** One session's steps, their costs and its stop. It is made from receipts, so it holds no prompt and no argument. */
import { describe } from "../../../domain/log/describe.ts"
import type { Receipt } from "../../../domain/log/receipt.ts"
import { AgentLink } from "../agents/status.tsx"
import { call } from "../api.ts"
import { count, dollars, formatTime } from "../format.ts"
import { linkTo } from "../route.ts"
import { Badge, Card, Empty, Pending, Stat, Text } from "../ui/components.tsx"
import { useQuery } from "../ui/hooks.ts"
import { whyOf } from "./why.ts"

type Of<Type> = Extract<Receipt, { readonly type: Type }>

interface Step {
  readonly decision: Of<"decision">
  readonly outcome: Of<"outcome"> | undefined
  readonly answer: Of<"approval"> | undefined
  /** The session's spend up to and including this step. */
  readonly totalUsd: number
}

const stepsIn = (receipts: ReadonlyArray<Receipt>): Array<Step> => {
  const following = <Type extends Receipt["type"]>({ id }: Receipt, type: Type) =>
    receipts.find((each): each is Of<Type> => each.type === type && each.follows?.[0] === id)
  let totalUsd = 0
  return receipts
    .filter((receipt) => receipt.type === "decision")
    .map((decision) => {
      const outcome = following(decision, "outcome")
      totalUsd += outcome?.costUsd ?? 0
      return { decision, outcome, answer: following(decision, "approval"), totalUsd }
    })
}

const seconds = (from: Receipt, to: Receipt): string =>
  `${((Date.parse(to.at) - Date.parse(from.at)) / 1000).toFixed(1)} s`

const Row = ({
  step: { decision, outcome, answer, totalUsd },
  first,
  isCurrent
}: {
  readonly step: Step
  readonly first: Receipt
  readonly isCurrent: boolean
}) => {
  const { tool, name, model = outcome?.model, holdUsd, shadow, check } = decision
  const isOpen = decision.outcome === "allow" && !outcome && !check
  const notes = [
    whyOf(outcome ?? decision),
    answer && `${answer.outcome}${answer.by ? ` by ${answer.by}` : ""}`,
    shadow && `In shadow mode: ${shadow}`,
    isOpen && `It is still running, or its process was lost${holdUsd ? `. It held ${dollars(holdUsd)}` : ""}`
  ]
  return (
    <tr aria-current={isCurrent}>
      <th scope="row">
        <a href={linkTo("receipt", { index: decision.index })} title={formatTime(decision.at)}>
          +{seconds(first, decision)}
        </a>
      </th>
      <td>
        <Badge word={outcome?.outcome ?? (isOpen ? "started" : decision.outcome)} />
      </td>
      <td class="details">
        <Text>{[...new Set([tool, name, model])].filter(Boolean).join(" · ") || "A step"}</Text>
        <small>
          <Text>{notes.filter(Boolean).join(" · ")}</Text>
        </small>
      </td>
      <td class="figure" data-label="Cost">
        {outcome ? dollars(outcome.costUsd) : "–"}
        {outcome?.confirmed === false && <small class="warn">unconfirmed</small>}
        {outcome && outcome.tokens > 0 && <small>{count(outcome.tokens)} tokens</small>}
      </td>
      <td class="figure quiet" data-label="So far">
        {dollars(totalUsd)}
      </td>
    </tr>
  )
}

/** The stop that the link was to, or else the one that ended the last step. */
const Stop = ({ step, receipts }: { readonly step: Step; readonly receipts: ReadonlyArray<Receipt> }) => {
  const stop = step.outcome ?? step.decision
  const kill = receipts.find(({ type, id }) => type === "kill" && stop.follows?.includes(id))
  return whyOf(stop) ? (
    <section class="banner bad spread">
      <div>
        <strong>
          <Text>{whyOf(stop)}</Text>
        </strong>
        <p>
          {formatTime(stop.at)}
          {kill && describe(kill) && <Text>{` · ${describe(kill)}`}</Text>}
        </p>
      </div>
      <a class="button" href={linkTo("receipt", { index: stop.index })}>
        Verify the receipt
      </a>
    </section>
  ) : null
}

/** `reference` is any receipt of the session. */
export const Timeline = ({
  reference,
  before
}: {
  readonly reference: string
  readonly before: string | undefined
}) => {
  const input = { receipt: reference, before: before === undefined ? undefined : Number(before) }
  const query = useQuery(() => call("timeline", input), JSON.stringify(input), 0, 5000)
  if (!query.value) return <Pending query={query} />

  const { receipts, hasEarlier } = query.value
  const steps = stepsIn(receipts)
  const [first, last] = [steps[0]?.decision, steps.at(-1)]
  if (!first || !last)
    return (
      <Card>
        <Empty title="No session">
          <a href={linkTo("receipt", { index: reference })}>That receipt</a> is not of a step.
        </Empty>
      </Card>
    )
  const linked = steps.find(({ decision, outcome }) => [decision.index, outcome?.index].includes(Number(reference)))
  const scope = hasEarlier || before ? "in the steps shown" : "in this session"
  return (
    <div class="narrow">
      <header class="title">
        <h1>
          Session of <AgentLink name={first.agent ?? ""} />
        </h1>
        {first.accounts?.map((name) => (
          <span key={name} class="quiet">
            charged to <AgentLink name={name} />
          </span>
        ))}
        <code class="quiet push">
          <Text>{first.session ?? ""}</Text>
        </code>
      </header>
      <Pending query={query} />
      <Stop step={linked && whyOf(linked.outcome ?? linked.decision) ? linked : last} receipts={receipts} />
      <dl class="stats">
        <Stat label="Spent" value={dollars(last.totalUsd)} note={scope} />
        <Stat label="Steps" value={count(steps.length)} note={scope} />
        <Stat label="Time" value={seconds(first, receipts.at(-1)!)} note={`from ${formatTime(first.at)}`} />
      </dl>
      <Card class="flush">
        <table class="timeline rows">
          <thead>
            <tr>
              <th>At</th>
              <th>Outcome</th>
              <th class="details">Step</th>
              <th class="figure">Cost</th>
              <th class="figure">So far</th>
            </tr>
          </thead>
          <tbody>
            {steps.map((step) => (
              <Row key={step.decision.id} step={step} first={first} isCurrent={step === linked} />
            ))}
          </tbody>
        </table>
        {hasEarlier && (
          <p class="more">
            <a class="button" href={linkTo("session", { receipt: reference, before: first.index })}>
              Earlier steps
            </a>
          </p>
        )}
      </Card>
    </div>
  )
}
