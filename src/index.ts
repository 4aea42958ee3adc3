/** Ready-made layers. */
export * as Breakwater from "./adapters/Breakwater.ts"
/** Agents' budgets, kills, approvals and receipts. */
export * as Fleet from "./adapters/Fleet.ts"
/** Sessions, steps and tools. */
export * as Guard from "./adapters/Guard.ts"
export * from "./adapters/vocabulary.ts"
export type { Session } from "./programs/state/Session.ts"
export { Accounts } from "./services/Accounts.ts"
export { Approvals } from "./services/Approvals.ts"
export { Audit } from "./services/Audit.ts"
export {
  type AccountRequest,
  Budget,
  type HoldRequest,
  type Refusal,
  type Reserved,
  type Spender
} from "./services/Budget.ts"
export { type Breaker, Circuit, type CircuitTransition } from "./services/Circuit.ts"
export { Clock } from "./services/Clock.ts"
export { Detector, type Watch } from "./services/Detector.ts"
export type { Services } from "./services/index.ts"
export { KillSwitch } from "./services/KillSwitch.ts"
export { Policy } from "./services/Policy.ts"
export { type PriceQuery, Pricing } from "./services/Pricing.ts"
export { type KnownSize, ProviderMemory } from "./services/ProviderMemory.ts"
export {
  type AccountRange,
  type Locked,
  type QueueEnds,
  type RowQuery,
  type SpendQuery,
  type Stamp,
  Store,
  StoreError,
  type Transaction
} from "./services/Store.ts"
export { Telemetry } from "./services/Telemetry.ts"

// The types that the services' contracts name, for those who write their own.
export type { Amount, Dimension } from "./domain/amount.ts"
export type { Balance, ChargeVerdict, Contended, Exceeded, LimitReason, Room, Shortfall } from "./domain/balance.ts"
export type { CircuitPass, CircuitSettings, CircuitState, StepHealth } from "./domain/circuit.ts"
export type { PolicyVerdict, ToolCall } from "./domain/firewall/policy/decision.ts"
export type { Item, ItemQuery } from "./domain/fleet/items.ts"
export type { Changes, Posting, RecordChange, Snapshot } from "./domain/fleet/workingCopy.ts"
export type { Outdated, ReserveOptions, Settlement } from "./domain/hold.ts"
export type { Row } from "./domain/log/appender.ts"
export type { QueuedBatch } from "./domain/log/queue.ts"
export type { DecisionDraft, OutcomeDraft } from "./domain/log/receipt.ts"
export type { CallResult, LoopFinding, LoopReason, ReplyWatch, WatchedCall } from "./domain/loops/rule.ts"
export type { LoopWarning } from "./domain/loops/warning.ts"
export type { DetectorOptions } from "./domain/options/session.ts"
export type { Charge, Tally } from "./domain/tally.ts"
export type { Conversation, StoredReply, Turn, TurnCall } from "./domain/wire/conversation.ts"
