/** The frame around the pages, for somebody who has signed in. */
import { useEffect, useRef } from "preact/hooks"
import type { OutputOf } from "../../protocol/routes.ts"
import { Agent } from "./agents/Agent.tsx"
import { Agents } from "./agents/Agents.tsx"
import { DefaultBudgets } from "./agents/DefaultBudgets.tsx"
import { KillAllBanner, KillAllButton } from "./agents/KillAll.tsx"
import { signOut } from "./api.ts"
import { ApprovalPage, Approvals } from "./approvals/Approvals.tsx"
import { count, visible } from "./format.ts"
import { type Live, useLive } from "./live.ts"
import { ReceiptPage } from "./receipts/ReceiptPage.tsx"
import { Receipts } from "./receipts/Receipts.tsx"
import { Timeline } from "./receipts/Timeline.tsx"
import { linkTo, type Route, useRoute } from "./route.ts"
import { Report } from "./spend/Report.tsx"
import { ThemeButton } from "./ui/theme.tsx"

type Me = OutputOf<"me">

/** Each tab, and the pages under it. */
const tabs = [
  ["Agents", ["agents", "agent", "defaults"]],
  ["Approvals", ["approvals", "approval"]],
  ["Spend", ["spend"]],
  ["Receipts", ["receipts", "receipt", "session"]]
] as const

const Page = ({
  route: { page, params },
  live,
  me
}: {
  readonly route: Route
  readonly live: Live
  readonly me: Me | undefined
}) => {
  const { name = "", id = "", index = id, receipt = "", before } = params
  const isAdmin = me?.role === "admin"
  if (page === "agent") return <Agent key={name} name={name} isAdmin={isAdmin} />
  if (page === "defaults") return <DefaultBudgets isAdmin={isAdmin} />
  if (page === "approvals") return <Approvals live={live} params={params} />
  if (page === "approval") return <ApprovalPage key={id} live={live} id={id} />
  if (page === "spend") return <Report params={params} />
  if (page === "receipts") return <Receipts live={live} params={params} />
  if (page === "receipt") return <ReceiptPage reference={index} />
  if (page === "session") return <Timeline reference={receipt} before={before} />
  return <Agents live={live} params={params} me={me} />
}

/** The pages start to load before it is known whose key it is. */
export const Shell = ({ me }: { readonly me: Me | undefined }) => {
  const [route, live, main] = [useRoute(), useLive(), useRef<HTMLElement>(null)]
  const [waiting, isAdmin] = [live.waiting?.count ?? 0, me?.role === "admin"]
  const title = `${waiting > 0 ? `(${waiting}) ` : ""}${live.killAll ? "All killed · " : ""}Breakwater`
  useEffect(() => void (document.title = title), [title])
  const firstPage = useRef(route.page)
  useEffect(() => {
    if (firstPage.current !== route.page) main.current!.focus({ preventScroll: true })
    firstPage.current = ""
    scrollTo(0, 0)
  }, [route.page, route.params["before"]])

  return (
    <>
      <header class="top">
        <div class="bar">
          <a class="brand" href={linkTo("agents")} aria-label="Breakwater">
            <img src="icon.svg" alt="" width="24" height="24" />
            <span>Breakwater</span>
          </a>
          <nav aria-label="Pages">
            {tabs.map(([label, pages]) => (
              <a
                key={label}
                href={linkTo(pages[0])}
                aria-current={pages.some((page) => page === route.page) ? "page" : undefined}
              >
                {label}
                {label === "Approvals" && waiting > 0 && <span class="count">{count(waiting)}</span>}
              </a>
            ))}
          </nav>
          <span class={`pulse push ${live.connection}`}>
            {{ live: "Live", lost: "Offline", connecting: "" }[live.connection]}
          </span>
          {isAdmin && <KillAllButton />}
          <ThemeButton />
          <button
            class="plain"
            title={me && `Signed in as ${visible(me.name ?? me.id)}, an ${me.role}`}
            onClick={signOut}
          >
            Sign out
          </button>
        </div>
        <KillAllBanner live={live} isAdmin={isAdmin} />
        {live.connection === "lost" && (
          <p class="strip warn" role="alert">
            The gateway or its store is out of reach, so these figures may be old. Trying again…
          </p>
        )}
      </header>
      <main ref={main} tabIndex={-1}>
        <Page route={route} live={live} me={me} />
      </main>
    </>
  )
}
