/** Helpers for formatting messages. */

import { formatUsd } from "../money.ts"

const MAX_QUOTED_LENGTH = 100

/** Escapes control characters, so that untrusted text cannot manipulate a terminal. */
export const visible = (text: string): string =>
  text.replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`
  )

/** Quotes and escapes a name. It also truncates it, because names can come from a model. */
export const inQuotes = (name: string): string =>
  visible(JSON.stringify(name.length > MAX_QUOTED_LENGTH ? `${name.slice(0, MAX_QUOTED_LENGTH)}…` : name))

/** Returns a name for a command that people will paste. Shells differ in quoting, so an unsafe name becomes NAME. */
export const shellWord = (name: string): string => (/^\w[\w.:/@-]*$/.test(name) ? name : "NAME")

export const formatFigure = (limit: "usd" | "tokens" | "modelCalls", figure: number): string =>
  limit === "usd"
    ? formatUsd(figure)
    : `${figure} ${limit === "tokens" ? "token" : "model call"}${figure === 1 ? "" : "s"}`

export const formatMillis = (millis: number): string =>
  millis < 1000 ? `${Math.ceil(millis)} ms` : `${Math.ceil(millis / 100) / 10} s`

/**
 * Adds a computed `message` to an error's JSON. Effect prints only an error's fields, so `console.log` would omit it.
 */
export const showMessage = ({ prototype }: { readonly prototype: Error }): void => {
  Object.defineProperty(prototype, "toJSON", {
    value(this: Error) {
      return { ...this, message: this.message }
    }
  })
}
