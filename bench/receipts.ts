/** The command on an export of 300,000 real receipts, against one Ed25519 signature for each. */
import { execFileSync } from "node:child_process"
import { generateKeyPairSync, sign, verify } from "node:crypto"
import { join } from "node:path"
import { createShield } from "breakwater/promise"
import { breakwater, COMMAND, temporaryFolder } from "./command.ts"
import { keepInFlight, stepOptions, work } from "./pace.ts"

const RECEIPTS = 300_000
const SIGNATURES = 20_000

const REPORT_MEMORY = "data:text/javascript,process.on('exit', () => console.log(process.resourceUsage().maxRSS))"

const microsPerSignature = () => {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519")
  const leaf = Buffer.alloc(250)
  const signature = sign(null, leaf, privateKey)
  const began = performance.now()
  for (let count = 0; count < SIGNATURES; count++) verify(null, leaf, publicKey, signature)
  return ((performance.now() - began) * 1000) / SIGNATURES
}

export const measureReceipts = async () => {
  using folder = temporaryFolder()
  const store = join(folder.path, "log.db")

  let receipts = 0
  const verifyAt = async (size) => {
    await using shield = createShield({ store })
    await shield.session({ agent: "a" }, (session) =>
      keepInFlight(
        () => session.step(work, stepOptions),
        () => receipts < size && (receipts += 2)
      )
    )
    const exported = join(folder.path, String(size))
    breakwater(store, "audit", "export", exported)
    const key = breakwater(store, "audit", "key")
    const args = ["--import", REPORT_MEMORY, COMMAND, "verify", exported, "--key", key]
    const began = performance.now()
    const kilobytes = String(execFileSync(process.execPath, args)).trim().split("\n").at(-1)
    return { micros: ((performance.now() - began) * 1000) / size, megabytes: Math.round(kilobytes / 1000) }
  }
  const [tenth, whole] = [await verifyAt(RECEIPTS / 10), await verifyAt(RECEIPTS)]
  const micros = { unit: "µs", ours: whole.micros, theirs: microsPerSignature() }
  const megabytes = { unit: "MB", ours: whole.megabytes, theirs: tenth.megabytes }
  return [
    {
      measure: `verify, for each of ${RECEIPTS.toLocaleString("en")} receipts`,
      ...micros,
      baseline: "one Ed25519 check",
      target: "≤ 0.1"
    },
    { measure: "Its peak memory", ...megabytes, baseline: "a tenth of them", target: "about 1" }
  ]
}
