import { ErrorMessage } from "./ui/components.tsx"

export const SignIn = ({
  error,
  onKey
}: {
  readonly error: string | undefined
  readonly onKey: (key: string) => void
}) => (
  <main class="sign-in">
    <form
      class="card"
      onSubmit={(event) => {
        event.preventDefault()
        onKey(String(new FormData(event.currentTarget).get("key")))
      }}
    >
      <img src="icon.svg" alt="" width="40" height="40" />
      <h1>Sign in to Breakwater</h1>
      <label>
        Key
        <input name="key" type="password" placeholder="bw_…" autocomplete="current-password" required autofocus />
      </label>
      <ErrorMessage error={error} />
      <button class="solid">Sign in</button>
      <p class="quiet">
        Open the link that the gateway printed when it started, or make a key. STORE is the one that serve names:
      </p>
      <pre tabIndex={0}>breakwater keys create --store STORE --role admin</pre>
    </form>
  </main>
)
