import { useEffect, useRef, useState } from "preact/hooks"

export interface QueryState<A> {
  readonly value?: A | undefined
  readonly error?: string | undefined
}

/**
 * Loads data, and starts afresh when `queryKey` changes. When `version` changes, it reloads in the background, at most
 * once in `everyMillis`.
 */
export const useQuery = <A>(
  load: () => Promise<A>,
  queryKey: string,
  version: unknown = 0,
  everyMillis = 1000
): QueryState<A> => {
  const [state, setState] = useState<QueryState<A> & { readonly queryKey?: string }>({})
  const latest = useRef({ load, version })
  latest.current = { load, version }

  useEffect(() => {
    let [isCurrent, timer, loaded]: [boolean, number, unknown] = [true, 0, Symbol()]
    const refresh = async () => {
      if (loaded !== latest.current.version) {
        loaded = latest.current.version
        await latest.current.load().then(
          (value) => isCurrent && setState({ queryKey, value }),
          ({ message }: Error) => {
            loaded = Symbol()
            if (isCurrent)
              setState((before) => ({
                queryKey,
                value: before.queryKey === queryKey ? before.value : undefined,
                error: message
              }))
          }
        )
      }
      if (isCurrent) timer = window.setTimeout(refresh, everyMillis)
    }
    void refresh()
    return () => {
      isCurrent = false
      clearTimeout(timer)
    }
  }, [queryKey, everyMillis])

  return state.queryKey === queryKey ? state : {}
}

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

export interface Route {
  readonly page: string
  readonly params: URLSearchParams
}

const currentRoute = (): Route => {
  const [page = "", ...query] = location.hash.replace(/^#\/?/, "").split("?")
  return { page: page || "agents", params: new URLSearchParams(query.join("?")) }
}

export const linkTo = (page: string, params: Record<string, string | number> = {}): string => {
  const query = new URLSearchParams(
    Object.entries(params).flatMap(([name, value]) => (value === "" ? [] : [[name, String(value)]]))
  )
  return `#/${page}${query.size > 0 ? `?${query}` : ""}`
}

export const useRoute = (): Route => {
  const [route, setRoute] = useState(currentRoute)
  useEffect(() => {
    const onChange = () => setRoute(currentRoute())
    addEventListener("hashchange", onChange)
    return () => removeEventListener("hashchange", onChange)
  }, [])
  return route
}
