import * as Effect from "effect/Effect"
import type { Accounts } from "./Accounts.ts"
import { Approvals } from "./Approvals.ts"
import { Audit } from "./Audit.ts"
import { Budget } from "./Budget.ts"
import type { Circuit } from "./Circuit.ts"
import { Clock } from "./Clock.ts"
import type { Detector } from "./Detector.ts"
import { Hosts } from "./Hosts.ts"
import { KillSwitch } from "./KillSwitch.ts"
import { Policy } from "./Policy.ts"
import { Pricing } from "./Pricing.ts"
import { ProviderMemory } from "./ProviderMemory.ts"
import { Telemetry } from "./Telemetry.ts"

/** Everything that a session needs. */
export type Services =
  | Accounts
  | Approvals
  | Audit
  | Budget
  | Circuit
  | Clock
  | Detector
  | KillSwitch
  | Policy
  | Pricing
  | ProviderMemory
  | Telemetry

/** The services that a session keeps for its steps. */
export const sessionServices = Effect.all({
  approvals: Approvals,
  audit: Audit,
  budget: Budget,
  clock: Clock,
  hostAt: Hosts,
  killSwitch: KillSwitch,
  policy: Policy,
  pricing: Pricing,
  providerMemory: ProviderMemory,
  telemetry: Telemetry
})

export type SessionServices = Readonly<Effect.Success<typeof sessionServices>>
