import { useState } from "preact/hooks"
import { describe, headlineOf } from "../../domain/log/describe.ts"
import { formatProof } from "../../domain/log/exportFiles.ts"
import type { Receipt } from "../../domain/log/receipt.ts"
import { call } from "./api.ts"
import { Badge, Card, ErrorMessage, FormDialog } from "./components.tsx"
import { download } from "./download.ts"
import { count, visible } from "./format.ts"
import { useQuery } from "./hooks.ts"
import { ReceiptTable } from "./Receipts.tsx"
import { verifyInBrowser } from "./verify.ts"

const OWN_KEY = "breakwater verifier key"

const proven = async (index: string, ownKey: string) => {
  const proof = await call("prove", { receipt: index })
  const key = ownKey || (await call("log", {})).key || ""
  return { proof, key, size: await verifyInBrowser(proof, key) }
}

export const ReceiptPage = ({ index }: { readonly index: string }) => {
  const [[ownKey, setOwnKey], [isEditing, setEditing]] = [
    useState(localStorage.getItem(OWN_KEY) ?? ""),
    useState(false)
  ]
  const linked = useQuery(() => call("chain", { receipt: index }), index, 0, 10_000)
  const { value: verified, error } = useQuery(() => proven(index, ownKey), `${index} ${ownKey}`, 0, 10_000)
  // After verification, show the exact text that was verified.
  const receipt = verified ? (JSON.parse(verified.proof.leaf) as Receipt) : linked.value?.receipt
  if (!receipt) return <ErrorMessage error={linked.error} />

  const saveKey = async (field: (name: string) => string) => {
    localStorage.setItem(OWN_KEY, field("key"))
    setOwnKey(field("key"))
  }
  return (
    <div class="narrow">
      <header class="title">
        <h1>Receipt #{receipt.index}</h1>
        <Badge word={headlineOf(receipt)} />
        <span class="quiet clip">{visible(describe(receipt))}</span>
      </header>
      <section class={`banner proof ${verified ? "good" : error ? "bad" : ""}`}>
        <div role="status">
          <strong>{verified ? "Verified in this browser" : error ? "Not verified" : "Verifying…"}</strong>
          <p>
            {verified
              ? `It is among the ${count(verified.size)} receipts signed by ${ownKey ? "the key that you gave" : "the key that this gateway names"}. Only an earlier checkpoint, kept elsewhere, can show a rollback.`
              : error && visible(error)}
          </p>
        </div>
        <span class="actions">
          <button onClick={() => setEditing(true)}>{ownKey ? "Change key" : "Use my own key"}</button>
          {verified && (
            <button onClick={() => download(`${receipt.index}.tlog-proof`, [formatProof(verified.proof)])}>
              Download proof
            </button>
          )}
        </span>
      </section>
      {linked.value && linked.value.chain.length > 1 && (
        <Card title="Its chain" class="flush">
          <ReceiptTable receipts={linked.value.chain} current={receipt.index} />
        </Card>
      )}
      <Card title="What it says">
        <dl class="call">
          {Object.entries(receipt).map(([field, value]) => (
            <div key={field}>
              <dt>{visible(field)}</dt>
              <dd>{visible([value].flat().join(", "))}</dd>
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
