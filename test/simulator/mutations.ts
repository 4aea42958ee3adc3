/** Ways to break the kernel, to show that the simulator can fail. Each changes a source file as it is loaded. */
import { readFileSync } from "node:fs"
import { registerHooks } from "node:module"

const onAStore = { store: "memory", namedShare: 1, faultShare: 0, hasLiars: false, mishaps: [] }
const withModelCalls = { ...onAStore, modelShare: 0.8, mishapShare: 0.4, maxCallMillis: 200 }

/** `showsIn` is the kind of world in which the fault can matter. `--steer` keeps to those, to find it sooner. */
export const mutations = {
  "skip-the-reserve": {
    showsIn: { ...onAStore, namedShare: 0 },
    promise: "cap",
    file: "layers/budget.ts",
    from: "refusal ? Effect.fail(refusal) : take(request!)",
    to: "take(request!)"
  },
  "ignore-other-processes": {
    showsIn: { ...onAStore, maxCallMillis: 2000, toolShare: 0 },
    promise: "cap",
    file: "domain/fleet/windowBalances.ts",
    from: "tallyOf(spent, heldOn(account, startMillis))",
    to: "tallyOf(spent)"
  },
  "ignore-a-conflict": {
    showsIn: { ...onAStore, store: "postgres-model", maxLagMillis: 0, toolShare: 0 },
    promise: "cap",
    file: "layers/store/optimistic.ts",
    from: "if (!written) return false",
    to: "if (!written) return true"
  },
  "refund-a-timeout": {
    showsIn: onAStore,
    promise: "books",
    file: "programs/gates/budget.ts",
    from: "settle(hold.id, charge,",
    to: 'settle(hold.id, step.phase === "started" && !step.reason ? { amount: hold.quote.certain } : charge,'
  },
  "guess-at-a-lost-reply": {
    showsIn: { ...onAStore, faultShare: 0.2 },
    promise: "books",
    file: "layers/fleet/commitLoop.ts",
    from: "this.conclude(this.inDoubt, happened)",
    to: "this.conclude(this.inDoubt, false)"
  },
  "forgive-a-crash": {
    showsIn: { ...onAStore, mishaps: ["crash"] },
    // It breaks both, and the seed decides which first.
    promise: /^(books|cap)$/,
    file: "domain/fleet/workingCopy.ts",
    from: "this.chargeLease(account, lease, 1)",
    to: "this.chargeLease(account, { ...lease, holds: [] }, 1)"
  },
  "reuse-an-approval": {
    showsIn: { ...onAStore, toolShare: 0.3 },
    promise: "approval",
    file: "domain/approvals/lifecycle.ts",
    from: 'state: "used", ticket',
    to: "ticket"
  },
  "call-an-interruption-a-block": {
    showsIn: onAStore,
    promise: "truth",
    file: "programs/step.ts",
    from: "new StepInterrupted({",
    to: '({ _tag: "StepBlocked",'
  },
  "stop-watching-for-kills": {
    showsIn: { ...onAStore, maxCallMillis: 5000, maxLagMillis: 0, mishaps: ["kill"] },
    promise: "kill",
    file: "layers/fleet/killWatch.ts",
    from: "for (const account of accounts) localAccounts.update(account)",
    to: ""
  },
  "put-arguments-in-events": {
    showsIn: { ...onAStore, toolShare: 0.3 },
    promise: "privacy",
    file: "programs/reporting/events.ts",
    from: "stepId: id,",
    to: "stepId: id, ...call,"
  },
  "keep-the-callers-output-limit": {
    showsIn: withModelCalls,
    promise: "cap",
    file: "programs/plans/modelCall/send.ts",
    from: "if (tokens !== undefined) json =",
    to: "if (false) json ="
  },
  "take-a-504-to-be-free": {
    showsIn: withModelCalls,
    promise: "books",
    file: "domain/wire/delivery.ts",
    from: "status === 504",
    to: "false"
  },
  "take-a-reset-to-be-free": {
    showsIn: withModelCalls,
    promise: "books",
    file: "domain/wire/delivery.ts",
    from: "ECONNREFUSED|",
    to: "ECONNREFUSED|ECONNRESET|"
  },
  "trust-every-host-to-stop": {
    showsIn: withModelCalls,
    promise: "books",
    file: "domain/wire/hangUp.ts",
    from: "host.stopsOnHangUp === true &&",
    to: ""
  },
  "end-a-cut-stream-quietly": {
    showsIn: withModelCalls,
    promise: "truth",
    file: "programs/plans/modelCall/relay.ts",
    from: "failWhenRead(error: unknown): void {",
    to: "failWhenRead(error: unknown): void { return this.body.end();"
  },
  "hang-up-only-once-settled": {
    showsIn: { ...withModelCalls, maxLagMillis: 40, maxCallMillis: 2000 },
    promise: "deadline",
    file: "programs/plans/modelCall/attempt.ts",
    from: "relay.hangUp()",
    to: "{}"
  },
  "put-prompts-in-receipts": {
    showsIn: withModelCalls,
    promise: "privacy",
    file: "programs/plans/modelCall/attempt.ts",
    from: "name: exchange.name",
    to: "name: metered?.request.body"
  },
  "pass-an-agents-key-on": {
    showsIn: { ...withModelCalls, store: "gateway" },
    promise: "privacy",
    file: "gateway/proxy/providers.ts",
    from: "if (key !== undefined)",
    to: 'sent["api-key"] = given["authorization"]; if (key !== undefined)'
  },
  "forget-holds-at-a-restart": {
    showsIn: { ...onAStore, store: "crashing-gateway", maxCallMillis: 2000, toolShare: 0, modelShare: 0 },
    promise: "books",
    file: "gateway/holds/settle.ts",
    from: "if (!client) return",
    to: "if (!isUnstarted && ![...budget.clients.values()].includes(client)) return"
  }
}

export const mutate = (name) => {
  const { file, from, to } = mutations[name]
  const target = new URL(`../../src/${file}`, import.meta.url)
  const source = readFileSync(target, "utf8")
  if (!source.includes(from)) throw new Error(`The mutation ${name} no longer fits ${file}.`)
  registerHooks({
    load: (url, context, next) => {
      const loaded = next(url, context)
      return url === target.href ? { ...loaded, source: source.replace(from, to) } : loaded
    }
  })
}
