/** The command on an export of a million real receipts, against one Ed25519 signature for each. */
import { execFileSync } from "node:child_process"
import { generateKeyPairSync, sign, verify } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createShield } from "breakwater/promise"
import { keepInFlight, stepOptions, work } from "./pace.ts"

const RECEIPTS = 1_000_000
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
  const folder = mkdtempSync(join(tmpdir(), "breakwater-bench-"))
  const store = join(folder, "log.db")
  const command = (args, flags = []) =>
    execFileSync(process.execPath, [...flags, "dist/cli/main.js", ...args, "--store", store], { encoding: "utf8" })

  let receipts = 0
  const verifyAt = async (size) => {
    await using shield = createShield({ store })
    await shield.session({ agent: "a" }, (session) =>
      keepInFlight(
        () => session.step(work, stepOptions),
        () => receipts < size && (receipts += 2)
      )
    )
    const exported = join(folder, String(size))
    command(["audit", "export", exported])
    const key = command(["audit", "key"])
    const began = performance.now()
    const kilobytes = command(["verify", exported, "--key", key], ["--import", REPORT_MEMORY]).trim().split("\n").at(-1)
    return { micros: ((performance.now() - began) * 1000) / size, megabytes: Math.round(kilobytes / 1000) }
  }
  const [tenth, whole] = [await verifyAt(RECEIPTS / 10), await verifyAt(RECEIPTS)]
  rmSync(folder, { recursive: true })
  const theirs = microsPerSignature()
  return [
    {
      measure: "Verifying a million receipts",
      result: `${(theirs / whole.micros).toFixed(1)} times as fast (${whole.micros.toFixed(1)} µs against ${theirs.toFixed(0)} µs)`,
      target: "at least 10 times"
    },
    {
      measure: "Its peak memory",
      result: `${whole.megabytes} MB, against ${tenth.megabytes} MB for a tenth`,
      target: "flat"
    }
  ]
}
