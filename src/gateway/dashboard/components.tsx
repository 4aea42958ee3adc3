/** The small pieces that every page is made of. */
import type { ComponentChildren } from "preact"
import { useId, useLayoutEffect, useRef } from "preact/hooks"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import { formatTime, fromNow, sharesOf, visible } from "./format.ts"
import { type QueryState, useAction } from "./hooks.ts"

interface Parent {
  readonly children?: ComponentChildren
}

const tones: ReadonlyArray<readonly [string, RegExp]> = [
  ["good", /^(alive|allow|approved|revive|verified)$/],
  ["bad", /^(killed|kill|deny|block|rejected|interrupted|failed|not verified)$/],
  ["warn", /^(exhausted|ask|expired|lapse|late|gap|over budget)$/]
]

/** A text that an agent or a person wrote. It keeps its own direction, and cannot reorder what is around it. */
export const Text = ({ children }: { readonly children: string }) => <bdi>{visible(children)}</bdi>

export const Ago = ({ at }: { readonly at: string }) => (
  <time dateTime={at} title={formatTime(at)}>
    {fromNow(at)}
  </time>
)

export const Badge = ({ word }: { readonly word: string }) => (
  <span class={`badge ${tones.find(([, words]) => words.test(word))?.[0] ?? ""}`}>{visible(word)}</span>
)

/** A budget in shadow mode stops nothing, so its agent's state does not show that it is over. */
export const ShadowBadges = ({ status }: { readonly status: AgentStatus }) =>
  status.budget.mode === "shadow" ? (
    <>
      {" "}
      <Badge word="shadow" /> {status.overShadowBudget && <Badge word="over budget" />}
    </>
  ) : null

export const Card = ({
  title,
  aside,
  children,
  class: kind = ""
}: Parent & { readonly title?: string; readonly aside?: ComponentChildren; readonly class?: string }) => (
  <section class={`card ${kind}`}>
    {title && (
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
    )}
    {children}
  </section>
)

export const Stat = ({
  label,
  value,
  note
}: {
  readonly label: string
  readonly value: string
  readonly note?: ComponentChildren
}) => (
  <div class="card stat">
    <dt>{label}</dt>
    <dd>{value}</dd>
    <dd class="note">{note}</dd>
  </div>
)

export const Empty = ({ title, code, children }: Parent & { readonly title: string; readonly code?: string }) => (
  <div class="empty">
    <h3>{title}</h3>
    <p>{children}</p>
    {code && <pre tabIndex={0}>{code}</pre>}
  </div>
)

export const ErrorMessage = ({ error }: { readonly error: string | undefined }) =>
  error ? (
    <p class="error" role="alert">
      {visible(error)}
    </p>
  ) : null

/** Says that a query is loading or has failed. Once it has a value and no error, it shows nothing. */
export const Pending = ({ query: { value, error } }: { readonly query: QueryState<unknown> }) => {
  if (error) return <ErrorMessage error={value === undefined ? error : `${error} What is shown may be old.`} />
  return value === undefined ? <p class="quiet loading">Loading…</p> : null
}

export const Meter = ({ status }: { readonly status: AgentStatus }) => {
  const shares = sharesOf(status)
  if (!shares) return null
  const percent = Math.floor(shares.spent * 100)
  const width = (share: number) => ({ width: `${Math.max(0, Math.min(1, share)) * 100}%` })
  return (
    <span class="meter">
      <span
        class={`track ${status.state === "killed" ? "off" : shares.spent >= 0.8 ? "near" : ""}`}
        role="img"
        aria-label={`${percent}% spent, ${Math.round(shares.held * 100)}% held`}
      >
        <span class="spent" style={width(shares.spent)} />
        <span class="held" style={width(Math.min(shares.held, 1 - shares.spent))} />
      </span>
      <span class="percent" aria-hidden="true">
        {percent}%
      </span>
    </span>
  )
}

interface DialogProps extends Parent {
  readonly title: string
  readonly confirm: string
  readonly isDangerous?: boolean
  readonly onSubmit: (field: (name: string) => string) => Promise<unknown>
  readonly onClose: () => void
}

/** A form in the browser's own modal, which traps the focus, gives it back, and closes on Escape. */
export const FormDialog = ({ title, confirm, isDangerous, onSubmit, onClose, children }: DialogProps) => {
  const [dialog, id, action] = [useRef<HTMLDialogElement>(null), useId(), useAction()]
  useLayoutEffect(() => dialog.current!.showModal(), [])
  const submit = (event: Event) => {
    event.preventDefault()
    const form = new FormData(event.currentTarget as HTMLFormElement)
    void action.run(() => onSubmit((name) => String(form.get(name) ?? "").trim()).then(() => dialog.current?.close()))
  }
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form onSubmit={submit}>
        <h2 id={id}>{title}</h2>
        {children}
        <ErrorMessage error={action.error} />
        <footer>
          <button type="button" onClick={() => dialog.current!.close()}>
            Cancel
          </button>
          <button class={isDangerous ? "danger solid" : "solid"} disabled={action.isBusy}>
            {confirm}
          </button>
        </footer>
      </form>
    </dialog>
  )
}
