/** The frame around the pages, for somebody who has signed in. */
import { useEffect, useRef } from "preact/hooks"
import type { OutputOf } from "../../protocol/routes.ts"
import { Agent } from "./Agent.tsx"
import { Agents } from "./Agents.tsx"
import { FirstAgent } from "./agents/FirstAgent.tsx"
import { signOut } from "./api.ts"
import { ApprovalPage, Approvals } from "./approvals/Approvals.tsx"
import { count, visible } from "./format.ts"
import { type Live, useLive } from "./live.ts"
import { ReceiptPage } from "./receipts/ReceiptPage.tsx"
import { Receipts } from "./receipts/Receipts.tsx"
import { linkTo, type Route, useRoute } from "./route.ts"

const THEME = "breakwater theme"

export const applyTheme = (): void =>
  void (document.documentElement.dataset["theme"] = localStorage.getItem(THEME) ?? "")

const switchTheme = (): void => {
  const systems = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"
  const next = (localStorage.getItem(THEME) || systems) === "dark" ? "light" : "dark"
  localStorage.setItem(THEME, next === systems ? "" : next)
  applyTheme()
}

const tabs = [
  ["agents", "Agents"],
  ["approvals", "Approvals"],
  ["receipts", "Receipts"]
] as const

const Page = ({
  route: { page, params },
  live,
  isAdmin,
  keysCommand
}: {
  readonly route: Route
  readonly live: Live
  readonly isAdmin: boolean
  readonly keysCommand: string | undefined
}) => {
  const { name = "", id = "", index = id } = params
  if (page === "agent") return <Agent key={name} live={live} name={name} isAdmin={isAdmin} />
  if (page === "approvals") return <Approvals live={live} params={params} />
  if (page === "approval") return <ApprovalPage key={id} live={live} id={id} />
  if (page === "receipts") return <Receipts live={live} params={params} />
  if (page === "receipt") return <ReceiptPage reference={index} />
  return (
    <>
      <h1 class="unseen">Agents</h1>
      {live.agents.size === 0 ? <FirstAgent keysCommand={keysCommand} /> : <Agents live={live} isAdmin={isAdmin} />}
    </>
  )
}

export const Shell = ({ me }: { readonly me: OutputOf<"me"> }) => {
  const [route, live, main] = [useRoute(), useLive(), useRef<HTMLElement>(null)]
  const waiting = live.approvals.length
  useEffect(() => void (document.title = `${waiting > 0 ? `(${waiting}) ` : ""}Breakwater`), [waiting])
  const firstPage = useRef(route.page)
  useEffect(() => {
    if (firstPage.current !== route.page) main.current!.focus({ preventScroll: true })
    firstPage.current = ""
    scrollTo(0, 0)
  }, [route.page, route.params["before"]])

  return (
    <>
      <header class="bar">
        <a class="brand" href={linkTo("agents")}>
          <img src="icon.svg" alt="" width="24" height="24" />
          Breakwater
        </a>
        <nav aria-label="Pages">
          {tabs.map(([page, label]) => (
            <a key={page} href={linkTo(page)} aria-current={page.startsWith(route.page) ? "page" : undefined}>
              {label}
              {page === "approvals" && waiting > 0 && <span class="count">{count(waiting)}</span>}
            </a>
          ))}
        </nav>
        <span class={`pulse push ${live.connection}`}>
          {{ live: "Live", lost: "Offline", connecting: "" }[live.connection]}
        </span>
        <button class="plain" aria-label="Switch between light and dark" onClick={switchTheme}>
          <svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true">
            <circle cx="8" cy="8" r="6.25" fill="none" stroke="currentColor" stroke-width="1.5" />
            <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />
          </svg>
        </button>
        <button class="plain" title={`Signed in as ${visible(me.name ?? me.id)}, an ${me.role}`} onClick={signOut}>
          Sign out
        </button>
      </header>
      <main ref={main} tabIndex={-1}>
        {live.connection === "lost" && (
          <p class="banner warn" role="alert">
            The gateway or its store is out of reach, so these figures may be old. Trying again…
          </p>
        )}
        {live.connection !== "connecting" && (
          <Page route={route} live={live} isAdmin={me.role === "admin"} keysCommand={me.keysCommand} />
        )}
      </main>
    </>
  )
}
