/** The page and its filters, which live in the URL's fragment so that links, Back and reload keep them. */
import { useEffect, useState } from "preact/hooks"

export interface Route {
  readonly page: string
  readonly params: Readonly<Record<string, string | undefined>>
}

type Params = Readonly<Record<string, string | number | undefined>>

const currentRoute = (): Route => {
  const [page = "", ...query] = location.hash.replace(/^#\/?/, "").split("?")
  return { page: page || "agents", params: Object.fromEntries(new URLSearchParams(query.join("?"))) }
}

export const linkTo = (page: string, params: Params = {}): string => {
  const query = new URLSearchParams(
    Object.entries(params).flatMap(([name, value = ""]) => (value === "" ? [] : [[name, String(value)]]))
  )
  return `#/${page}${query.size > 0 ? `?${query}` : ""}`
}

/** Changes some filters, and goes back to the first page of results. Typing in one box makes one step of history. */
export const setFilters = (changes: Params, typedIn?: string): void => {
  const { page, params } = currentRoute()
  const link = linkTo(page, { ...params, before: undefined, after: undefined, ...changes })
  if (typedIn !== undefined && history.state === typedIn) history.replaceState(typedIn, "", link)
  else history.pushState(typedIn, "", link)
  dispatchEvent(new Event("hashchange"))
}

export const useRoute = (): Route => {
  const [route, setRoute] = useState(currentRoute)
  useEffect(() => {
    const onChange = () => setRoute(currentRoute())
    addEventListener("hashchange", onChange)
    onChange()
    return () => removeEventListener("hashchange", onChange)
  }, [])
  return route
}
