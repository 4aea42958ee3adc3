import * as Context from "effect/Context"

/** Who is making changes, for their receipts. */
export const Operator = Context.Reference<string | undefined>("breakwater/Operator", { defaultValue: () => undefined })
