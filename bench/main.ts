import { fork } from "node:child_process"
import { once } from "node:events"
import { cpus } from "node:os"
import { createShield } from "breakwater/promise"
import { measureFirewall } from "./firewall.ts"
import { measureGateway } from "./gateway.ts"
import { measureLoops } from "./loops.ts"
import { measureOverhead } from "./overhead.ts"
import { measureReceipts } from "./receipts.ts"
import { measureStores } from "./stores.ts"
import { measureStreamMemory } from "./streamMemory.ts"

const provider = fork(new URL("provider.ts", import.meta.url))
const [baseURL] = await once(provider, "message")
const shield = createShield()

const rows = [...(await measureOverhead(shield, baseURL)), ...(await measureStreamMemory(shield, baseURL))]
rows.push(
  ...(await measureStores()),
  ...(await measureReceipts()),
  ...(await measureGateway()),
  ...(await measureFirewall()),
  ...(await measureLoops(shield))
)
// Loaded last, so that six SDKs are not on the heap while calls are timed.
const { measureBursts } = await import("./bursts.ts")
rows.push(...(await measureBursts(shield)))

await shield.close()
provider.disconnect()

console.log(`Node ${process.versions.node}, ${cpus()[0].model}`)
console.table(Object.fromEntries(rows.map(({ measure, ...rest }) => [measure, rest])))
