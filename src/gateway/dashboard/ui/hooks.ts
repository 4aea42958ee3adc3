import { useEffect, useRef, useState } from "preact/hooks"

export interface QueryState<A> {
  readonly value?: A | undefined
  readonly error?: string | undefined
}

/** A new key waits this long, so that typing in a search box sends one request. */
const DEBOUNCE_MILLIS = 150
/** A poll rests for this many times as long as it took, so that a slow gateway or link is not made slower. */
const REST_RATIO = 3
const MAX_REST_MILLIS = 10_000

/**
 * Loads data, and starts afresh when `queryKey` changes. When `version` changes or a load has failed, it reloads in the
 * background, at most once in `everyMillis`. After the user's own action it reloads at once. A hidden tab rests.
 */
export const useQuery = <A>(
  load: () => Promise<A>,
  queryKey: string,
  version: unknown = 0,
  everyMillis = 1000
): QueryState<A> => {
  const [state, setState] = useState<QueryState<A> & { readonly queryKey?: string }>({})
  const latest = useRef({ load, version, everyMillis })
  latest.current = { load, version, everyMillis }

  useEffect(() => {
    const ended = new AbortController()
    let [timer, loads] = [0, 0]
    let loaded: { readonly version: unknown } | undefined
    const wait = (millis: number) => void (timer = window.setTimeout(tick, millis))
    const tick = () => {
      const isFresh = loaded !== undefined && loaded.version === latest.current.version
      if (isFresh || (document.hidden && loads > 0)) wait(latest.current.everyMillis)
      else void reload()
    }
    const reload = async () => {
      clearTimeout(timer)
      const [own, began, { load, version }] = [++loads, performance.now(), latest.current]
      const result: QueryState<A> = await load().then(
        (value) => ({ value }),
        ({ message }: Error) => ({ error: message })
      )
      if (ended.signal.aborted || own !== loads) return
      loaded = result.error === undefined ? { version } : undefined
      setState((before) => ({ queryKey, value: before.queryKey === queryKey ? before.value : undefined, ...result }))
      const rest = Number.isNaN(version) ? Math.min(MAX_REST_MILLIS, REST_RATIO * (performance.now() - began)) : 0
      wait(Math.max(latest.current.everyMillis, rest))
    }
    addEventListener("changed", reload, ended)
    if (Number.isNaN(version)) addEventListener("killed", () => document.hidden || reload(), ended)
    wait(state.queryKey === undefined ? 0 : DEBOUNCE_MILLIS)
    return () => {
      ended.abort()
      clearTimeout(timer)
    }
  }, [queryKey])

  return state.queryKey === queryKey ? state : {}
}

/** A query that is read again and again: its version, `NaN`, never equals itself. A kill has it read at once. */
export const usePolling = <A>(load: () => Promise<A>, queryKey: string, everyMillis: number): QueryState<A> =>
  useQuery(load, queryKey, NaN, everyMillis)

/** Tracks the busy and error state of an action that a user starts. */
export const useAction = () => {
  const [state, setState] = useState<{ readonly isBusy: boolean; readonly error?: string }>({ isBusy: false })
  const run = async (action: () => Promise<unknown>): Promise<void> => {
    setState({ isBusy: true })
    await action().then(
      () => setState({ isBusy: false }),
      ({ message }: Error) => setState({ isBusy: false, error: message })
    )
  }
  return { ...state, run }
}
