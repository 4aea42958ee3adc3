import type { Accounts } from "./Accounts.ts"
import type { Approvals } from "./Approvals.ts"
import type { Audit } from "./Audit.ts"
import type { Budget } from "./Budget.ts"
import type { Circuit } from "./Circuit.ts"
import type { Clock } from "./Clock.ts"
import type { Detector } from "./Detector.ts"
import type { KillSwitch } from "./KillSwitch.ts"
import type { Policy } from "./Policy.ts"
import type { Pricing } from "./Pricing.ts"
import type { ProviderMemory } from "./ProviderMemory.ts"
import type { Telemetry } from "./Telemetry.ts"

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
