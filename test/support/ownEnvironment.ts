// No test may touch the store or the webhook of whoever runs it.
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, vi } from "vitest"

// Otherwise the last stubs of the file before would be undone later, over what is set here.
vi.unstubAllEnvs()

for (const name of [
  "STORE",
  "AGENT",
  "WEBHOOK",
  "WEBHOOK_SECRET",
  "POLICY",
  "PRICES",
  "HOSTS",
  "SIGNING_KEY",
  "API_KEY",
  "CA"
])
  delete process.env[`BREAKWATER_${name}`]

const stateFolder = mkdtempSync(join(tmpdir(), "breakwater-state-"))
process.env.XDG_STATE_HOME = stateFolder
afterAll(() => rmSync(stateFolder, { recursive: true, force: true }))
