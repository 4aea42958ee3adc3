/** The histories of tool calls that processes share, in a store. */
import { hash } from "node:crypto"
import { type CallHistory, noHistory } from "../../domain/firewall/policy/history.ts"
import { DAY_MILLIS } from "../../domain/fleet/window.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { HistoryKey, HistoryStore } from "../../services/Histories.ts"
import type { FleetParts } from "./parts.ts"

/** Counted from the last change. A coding agent's session can be resumed for about as long. */
const KEPT_MILLIS = 30 * DAY_MILLIS

export const storedHistory = ({ access, batch }: FleetParts, { agent, id }: HistoryKey): HistoryStore => {
  const name = `history ${hash("sha256", JSON.stringify([agent, id]), "base64url")}`
  const historyIn = ({ items }: WorkingCopy): CallHistory => JSON.parse(items.get(name) ?? "null") ?? noHistory
  return {
    isLocal: false,
    read: access.read([], historyIn, { names: [name] }),
    replace: (revision, next) =>
      batch.run({ names: [name] }, (copy) => {
        if (historyIn(copy).revision !== revision) return false
        copy.items.put(name, JSON.stringify(next), { forgetAtMillis: copy.nowMillis + KEPT_MILLIS })
        return true
      })
  }
}
