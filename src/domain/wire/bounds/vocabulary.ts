/** The names that a wire format knows. Any other may cost anything. */
import { words } from "../json.ts"

export interface Vocabulary {
  /** What the names are, such as `field`. */
  readonly noun: string
  /** For each name, whether the format's bound covers what it can cost. */
  readonly isBounded: ReadonlyMap<string, boolean>
}

/** With these, a router can choose other models or add tools. It takes them in every format. */
export const routerFields = "models preset plugins route"

/** Labels and settings for a proxy such as LiteLLM, which takes them in every format. */
export const proxyFields = `request_id user_id tags timeout drop_params allowed_openai_params litellm_metadata
  litellm_session_id litellm_trace_id`

/** The lists are separated by spaces. */
export const vocabulary = (noun: string, bounded: string, unbounded = ""): Vocabulary => ({
  noun,
  isBounded: new Map([
    ...words(bounded).map((name) => [name, true] as const),
    ...words(unbounded).map((name) => [name, false] as const)
  ])
})
