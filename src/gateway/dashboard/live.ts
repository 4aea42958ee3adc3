/** Keeps the state of the fleet up to date from the gateway's event stream. */
import { useEffect, useState } from "preact/hooks"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import type { Overview } from "../../protocol/messages.ts"
import { updates } from "./feed.ts"

/** The gateway sends an update twice a second, so a silence this long means that it or its store is down. */
const SILENCE_MILLIS = 4000
const RECONNECT_MILLIS = 1000

export interface Live {
  readonly connection: "connecting" | "live" | "lost"
  /** The first page of them. */
  readonly agents: ReadonlyMap<string, AgentStatus>
  readonly overview?: Overview | null
  readonly approvals: ReadonlyArray<string>
  readonly receipts: number
}

export const useLive = (): Live => {
  const [live, setLive] = useState<Live>({ connection: "connecting", agents: new Map(), approvals: [], receipts: 0 })

  useEffect(() => {
    let [isOpen, stream] = [true, new AbortController()]
    const follow = async () => {
      let silence = setTimeout(() => stream.abort(), SILENCE_MILLIS)
      try {
        for await (const { agents: changed, gone = [], overview, approvals, receipts } of updates(stream.signal)) {
          clearTimeout(silence)
          silence = setTimeout(() => stream.abort(), SILENCE_MILLIS)
          setLive((before) => {
            const agents =
              changed.length + gone.length === 0
                ? before.agents
                : new Map([
                    ...[...before.agents].filter(([name]) => !gone.includes(name)),
                    ...changed.map((status) => [status.agent, status] as const)
                  ])
            return { connection: "live", agents, overview, approvals, receipts }
          })
        }
      } catch {
        // Whatever the error, the code below shows the connection as lost and reconnects.
      }
      clearTimeout(silence)
      if (!isOpen) return
      setLive((before) => ({ ...before, connection: "lost" }))
      stream = new AbortController()
      setTimeout(follow, RECONNECT_MILLIS)
    }
    void follow()
    return () => {
      isOpen = false
      stream.abort()
    }
  }, [])

  return live
}
