import { generateKeyPairSync } from "node:crypto"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { run } from "./command.ts"
import { temporaryFolder } from "./stores.ts"

export const newPem = () => generateKeyPairSync("ed25519").privateKey.export({ format: "pem", type: "pkcs8" })

/** The command, on one store. */
export const auditOf = (store, env = {}) => {
  const cli = (...args) => run(args, { BREAKWATER_STORE: store, ...env })
  const key = async () => (await cli("audit", "key")).stdout.trim()
  const exported = async () => {
    const folder = join(temporaryFolder(), "export")
    expect(await cli("audit", "export", folder)).toMatchObject({ code: 0 })
    return folder
  }
  /** Every receipt, from an export that verifies. */
  const verified = async () => {
    const folder = await exported()
    expect(await run(["verify", folder, "--key", await key()])).toMatchObject({ code: 0, stderr: "" })
    const lines = readFileSync(join(folder, "receipts.jsonl"), "utf8").trim().split("\n")
    return lines.map((line) => JSON.parse(line))
  }
  return { cli, key, exported, verified }
}
