import { Card, Empty } from "../ui/components.tsx"

const address = `${location.origin}${location.pathname}`.replace(/\/$/, "")

/** An approver is not told where the store is, and a store in memory is out of any command's reach. */
export const FirstAgent = ({ keysCommand }: { readonly keysCommand: string | undefined }) => {
  const key = keysCommand ? `$(${keysCommand} --role agent --agent researcher)` : "KEY"
  return (
    <Card>
      <Empty
        title="No agents yet"
        code={`export BREAKWATER_API_KEY=${key}\nexport BREAKWATER_STORE=${address}\nnode agent.js`}
      >
        An agent appears here as soon as it opens a session. Start yours with a key of its own:
      </Empty>
    </Card>
  )
}
