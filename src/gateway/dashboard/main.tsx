import { render } from "preact"
import { useEffect, useState } from "preact/hooks"
import type { OutputOf } from "../../protocol/routes.ts"
import { call, hasKey, saveKey, signOut } from "./api.ts"
import { Shell } from "./Shell.tsx"
import { SignIn } from "./SignIn.tsx"
import { applyTheme } from "./ui/theme.tsx"

/** A sign-in link has its key in the URL fragment, which browsers never send. This saves the key and clears the URL. */
const takeKeyFromLink = (): boolean => {
  const key = /^#key=(\w+)/.exec(location.hash)?.[1]
  if (key === undefined) return false
  saveKey(key)
  history.replaceState(null, "", location.pathname)
  return true
}

const App = () => {
  const [state, setState] = useState<{ readonly me?: OutputOf<"me">; readonly error?: string } | undefined>(
    hasKey() ? undefined : {}
  )

  const signIn = async () => {
    const me = await call("me", {}).catch(({ message }: Error) => setState({ error: message }))
    if (me?.role !== "agent") return me && setState({ me })
    signOut()
    setState({ error: "That is an agent's key. The dashboard needs an approver's or an admin's." })
  }

  useEffect(() => {
    addEventListener("signout", () => setState((before) => (before?.error ? before : {})))
    addEventListener("hashchange", () => takeKeyFromLink() && location.reload())
    if (hasKey()) void signIn()
  }, [])

  return !state || state.me ? (
    <Shell me={state?.me} />
  ) : (
    <SignIn error={state.error} onKey={(key) => (saveKey(key), signIn())} />
  )
}

applyTheme()
takeKeyFromLink()
render(<App />, document.querySelector("#app")!)
