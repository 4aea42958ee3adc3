/** The small pieces that every page is made of. */
import type { ComponentChildren } from "preact"
import { formatTime, fromNow, visible } from "../format.ts"
import type { QueryState } from "./hooks.ts"

interface Parent {
  readonly children?: ComponentChildren
}

const tones: ReadonlyArray<readonly [string, RegExp]> = [
  ["good", /^(alive|allow|approved|revive|verified|completed)$/],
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
  /** Missing while it loads. */
  readonly value: string | null | undefined
  readonly note?: ComponentChildren
}) => (
  <div class="card stat">
    <dt>{label}</dt>
    <dd>{value ?? "…"}</dd>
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
