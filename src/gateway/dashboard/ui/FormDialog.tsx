import type { ComponentChildren } from "preact"
import { useId, useLayoutEffect, useRef } from "preact/hooks"
import { ErrorMessage } from "./components.tsx"
import { useAction } from "./hooks.ts"

interface DialogProps {
  readonly children?: ComponentChildren
  readonly class?: string
  readonly title: string
  readonly confirm: string
  readonly isDangerous?: boolean
  readonly onSubmit: (field: (name: string) => string) => Promise<unknown>
  readonly onClose: () => void
}

/** A form in the browser's own modal, which traps the focus, gives it back, and closes on Escape. */
export const FormDialog = ({
  title,
  confirm,
  isDangerous,
  onSubmit,
  onClose,
  children,
  class: kind = ""
}: DialogProps) => {
  const [dialog, id, action] = [useRef<HTMLDialogElement>(null), useId(), useAction()]
  useLayoutEffect(() => dialog.current!.showModal(), [])
  const submit = (event: Event) => {
    event.preventDefault()
    const form = new FormData(event.currentTarget as HTMLFormElement)
    void action.run(() => onSubmit((name) => String(form.get(name) ?? "").trim()).then(() => dialog.current?.close()))
  }
  return (
    <dialog class={kind} ref={dialog} aria-labelledby={id} onClose={onClose}>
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
