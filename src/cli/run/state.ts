import type { Location } from "../../layers/store/location.ts"
import type { Notices } from "./notices.ts"
import type { RunOptions } from "./options.ts"
import type { RunTotals } from "./totals.ts"
import type { Wording } from "./wording.ts"

/** What the parts of one run share. */
export interface Run {
  /** The name of its account, such as `run/claude-3f9a1c`. */
  readonly name: string
  readonly options: RunOptions
  readonly location: Location
  readonly notices: Notices
  readonly totals: RunTotals
  readonly wording: Wording
}
