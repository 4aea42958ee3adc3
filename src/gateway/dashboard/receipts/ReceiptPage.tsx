/** One receipt and those linked to it. Each is verified in the browser, and shown as the text that was verified. */
import { useState } from "preact/hooks"
import { describe, headlineOf } from "../../../domain/log/describe.ts"
import { formatProof } from "../../../domain/log/exportFiles.ts"
import type { Proof } from "../../../domain/log/query.ts"
import type { Receipt } from "../../../domain/log/receipt.ts"
import { call } from "../api.ts"
import { count, visible } from "../format.ts"
import { linkTo } from "../route.ts"
import { Badge, Card, Pending, Text } from "../ui/components.tsx"
import { download } from "../ui/download.ts"
import { FormDialog } from "../ui/FormDialog.tsx"
import { useQuery } from "../ui/hooks.ts"
import { ReceiptTable } from "./ReceiptTable.tsx"
import { verifyInBrowser } from "./verify.ts"

const OWN_KEY = "breakwater verifier key"
const RETRY_MILLIS = 2000

type Checked =
  | { readonly receipt: Receipt; readonly proof: Proof; readonly size: number; readonly problem?: never }
  | { readonly receipt: Receipt; readonly problem: string; readonly proof?: never }

const check = async (claimed: Receipt, key: string): Promise<Checked> => {
  try {
    const proof = await call("prove", { receipt: String(claimed.index) })
    const [size, receipt] = [await verifyInBrowser(proof, key), JSON.parse(proof.leaf) as Receipt]
    if (proof.index !== claimed.index || receipt.id !== claimed.id) throw new Error("The proof is of another receipt.")
    return { receipt, proof, size }
  } catch (error) {
    return { receipt: claimed, problem: (error as Error).message }
  }
}

/** One at a time, so that a long chain leaves the browser's other connections free. */
const checkAll = async (chain: ReadonlyArray<Receipt>, ownKey: string): Promise<Array<Checked>> => {
  const [key, checked] = [ownKey || (await call("log", {})).key || "", [] as Array<Checked>]
  for (const receipt of chain) checked.push(await check(receipt, key))
  return checked
}

const verdictOf = (own: Checked, failures: number, ownKey: string) => {
  if (!own.proof) return { tone: "bad", title: "Not verified", words: own.problem }
  if (failures > 0)
    return {
      tone: "bad",
      title: "Its chain is not verified",
      words: `This receipt is in the signed log, but ${count(failures)} of those linked to it could not be shown to be.`
    }
  const signer = ownKey ? "the key that you gave" : "the key that this gateway names"
  return {
    tone: "good",
    title: "Verified in this browser",
    words: `It is among the ${count(own.size)} receipts signed by ${signer}. Only an earlier checkpoint, kept elsewhere, can show a rollback.`
  }
}

/** `reference` is a receipt's number or its id. */
export const ReceiptPage = ({ reference }: { readonly reference: string }) => {
  const [ownKey, setOwnKey] = useState(localStorage.getItem(OWN_KEY) ?? "")
  const [[isEditing, setEditing], [tries, setTries]] = [useState(false), useState(0)]
  const linked = useQuery(() => call("chain", { receipt: reference }), reference, 0, RETRY_MILLIS)
  const chain = linked.value?.chain ?? []
  const checks = useQuery(
    () => checkAll(chain, ownKey),
    `${chain.map(({ id }) => id)} ${ownKey} ${tries}`,
    0,
    RETRY_MILLIS
  )
  if (!linked.value) return <Pending query={linked} />

  const checkOf = ({ index }: Receipt) => checks.value?.find(({ receipt }) => receipt.index === index)
  const own = checkOf(linked.value.receipt)
  const receipt = own?.receipt ?? linked.value.receipt
  const failures = chain.filter((each) => !checkOf(each)?.proof).length
  const { tone, title, words } = own
    ? verdictOf(own, failures, ownKey)
    : { tone: "", title: checks.error ? "Not verified" : "Verifying…", words: checks.error ?? "" }

  const saveKey = async (field: (name: string) => string) => {
    localStorage.setItem(OWN_KEY, field("key"))
    setOwnKey(field("key"))
  }
  const markOf = (each: Receipt) => {
    const checked = checkOf(each)
    return (
      <span title={checked?.problem}>
        <Badge word={checked?.proof ? "verified" : checked || checks.error ? "not verified" : "verifying"} />
      </span>
    )
  }
  return (
    <div class="narrow">
      <header class="title">
        <h1>Receipt #{receipt.index}</h1>
        <Badge word={headlineOf(receipt)} />
        <span class="quiet">
          <Text>{describe(receipt)}</Text>
        </span>
        {chain.some((each) => each.type === "decision" && each.session) && receipt.type !== "kill" && (
          <a class="button push" href={linkTo("session", { receipt: receipt.index })}>
            Its session
          </a>
        )}
      </header>
      <section class={`banner spread ${tone}`}>
        <div role="status">
          <strong>{title}</strong>
          <p>{visible(words)}</p>
        </div>
        <span class="actions">
          {tone === "bad" && <button onClick={() => setTries(tries + 1)}>Try again</button>}
          <button onClick={() => setEditing(true)}>{ownKey ? "Change key" : "Use my own key"}</button>
          {own?.proof && (
            <button onClick={() => download(`${receipt.index}.tlog-proof`, [formatProof(own.proof)])}>
              Download proof
            </button>
          )}
        </span>
      </section>
      {chain.length > 1 && (
        <Card title="Its chain" class="flush">
          <ReceiptTable
            receipts={chain.map((each) => checkOf(each)?.receipt ?? each)}
            current={receipt.index}
            markOf={markOf}
          />
        </Card>
      )}
      <Card title="What it says">
        <dl class="call">
          {Object.entries(receipt).map(([field, value]) => (
            <div key={field}>
              <dt>{visible(field)}</dt>
              <dd>
                <Text>{[value].flat().join(", ")}</Text>
              </dd>
            </div>
          ))}
        </dl>
      </Card>
      {isEditing && (
        <FormDialog
          title="Verify with your own key"
          confirm="Use this key"
          onSubmit={saveKey}
          onClose={() => setEditing(false)}
        >
          <label>
            Verifier key
            <input name="key" defaultValue={ownKey} placeholder="From: breakwater audit key" autocomplete="off" />
          </label>
          <p class="quiet">
            This page comes from the gateway. To trust nothing of that, download the proof and run breakwater verify.
          </p>
        </FormDialog>
      )}
    </div>
  )
}
