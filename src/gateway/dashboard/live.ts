/** Keeps the state of the fleet up to date from the gateway's event stream. */
import { useEffect, useRef, useState } from "preact/hooks"
import type { Update } from "../../protocol/messages.ts"
import { updates } from "./feed.ts"
import { setClock } from "./format.ts"

/** The gateway sends an update twice a second, so a silence this long means that it or its store is down. */
const SILENCE_MILLIS = 4000
const RECONNECT_MILLIS = 1000

/** Pages do not wait for the first update, so its fields are missing until it has come. */
export interface Live extends Partial<Update> {
  readonly connection: "connecting" | "live" | "lost"
}

export const useLive = (): Live => {
  const [live, setLive] = useState<Live>({ connection: "connecting" })

  useEffect(() => {
    let [isOpen, stream] = [true, new AbortController()]
    const follow = async () => {
      if (!isOpen) return
      let silence = setTimeout(() => stream.abort(), SILENCE_MILLIS)
      for await (const update of updates(stream.signal)) {
        clearTimeout(silence)
        silence = setTimeout(() => stream.abort(), SILENCE_MILLIS)
        setClock(update.nowMillis ?? Date.now())
        setLive({ ...update, connection: "live" })
      }
      clearTimeout(silence)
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

  const kills = live.overview && `${live.overview.killed} ${live.killAll?.at}`
  const known = useRef(kills)
  useEffect(() => {
    if (known.current) dispatchEvent(new Event("killed"))
    known.current = kills
  }, [kills])

  return live
}
