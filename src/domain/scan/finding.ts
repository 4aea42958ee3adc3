export type Language = "javascript" | "typescript" | "python"

/** A place where a program makes a model client, starts an agent framework or calls a provider. */
export interface Finding {
  /** Relative to the scanned path, with forward slashes. */
  readonly file: string
  readonly line: number
  readonly language: Language
  readonly library: string
  readonly kind: "client" | "framework"
  /** Such as `new OpenAI(...)`. It leaves the arguments out, since they can hold keys and prompts. */
  readonly found: string
  readonly guarded: boolean
  /** One line that would guard it, or `null` if it looks guarded. */
  readonly fix: string | null
}

export const languageOf = (file: string): Language | undefined => {
  if (/\.d\.[cm]?ts$/i.test(file)) return undefined
  if (/\.([cm]?ts|tsx)$/i.test(file)) return "typescript"
  if (/\.([cm]?js|jsx)$/i.test(file)) return "javascript"
  return /\.pyw?$/i.test(file) ? "python" : undefined
}
