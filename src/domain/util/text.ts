/** Small pieces of the messages that people read. */

import { formatUsd } from "../money.ts"

const MAX_QUOTED_LENGTH = 100

/** Makes what could steer a terminal visible. */
export const visible = (text: string): string =>
  text.replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`
  )

/** Names can come from a model, so they are cut short too. */
export const quote = (name: string): string =>
  visible(JSON.stringify(name.length > MAX_QUOTED_LENGTH ? `${name.slice(0, MAX_QUOTED_LENGTH)}…` : name))

/** A name for a command that people will paste. Shells disagree on quoting, so one that needs any is left to them. */
export const shellWord = (name: string): string => (/^\w[\w.:/@-]*$/.test(name) ? name : "NAME")

export const formatFigure = (limit: "usd" | "tokens" | "modelCalls", figure: number): string =>
  limit === "usd"
    ? formatUsd(figure)
    : `${figure} ${limit === "tokens" ? "token" : "model call"}${figure === 1 ? "" : "s"}`

export const formatMillis = (millis: number): string =>
  millis < 1000 ? `${Math.ceil(millis)} ms` : `${Math.ceil(millis / 100) / 10} s`

/** Effect prints and serialises an error's fields alone, which would hide a computed message from `console.log`. */
export const showMessage = ({ prototype }: { readonly prototype: Error }): void => {
  Object.defineProperty(prototype, "toJSON", {
    value(this: Error) {
      return { ...this, message: this.message }
    }
  })
}
