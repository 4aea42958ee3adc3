import type { Receipt } from "../../../domain/log/receipt.ts"

const reasons: Readonly<Record<string, string>> = {
  BudgetExceeded: "Its budget had too little left",
  BudgetContended: "Other steps held its budget",
  UnpricedModel: "The model has no known price",
  UnboundedCost: "Its cost had no upper bound",
  DurationLimitExceeded: "It ran out of time",
  StepLimitExceeded: "It ran out of steps",
  LoopDetected: "It was going round in a loop",
  ToolRepetitionDetected: "It kept calling one tool",
  StagnationDetected: "It kept saying the same",
  CircuitOpen: "Its circuit was open",
  Killed: "It was killed",
  PolicyDenied: "The policy denied a call",
  ApprovalRequired: "A call needed approval",
  ApprovalRejected: "A person rejected a call",
  ApprovalExpired: "Nobody approved a call in time",
  QuotaExceeded: "Its key's quota was used up",
  SessionEnded: "Its session had ended"
}

/** Why a step was stopped, in plain words. It is empty for any other receipt. */
export const whyOf = (receipt: Receipt): string => {
  const reason = ("reason" in receipt && receipt.reason) || ""
  const isByRule = reason !== "" && receipt.type === "decision" && receipt.outcome !== "block"
  return (
    (Object.hasOwn(reasons, reason) ? reasons[reason] : reason) +
    (isByRule ? ` · ${receipt.tool} · ${receipt.rule}` : "")
  )
}
