/**
 * A provider with a bill of its own, and the judge of each promise. It works from what the agents asked for and what
 * reached it, and never from the guard's own arithmetic. Money is in cents.
 */
import { createHash } from "node:crypto"
import { Cause, Exit } from "effect"
import { nowMillis } from "./machine.ts"

/** In every argument, result and error. */
export const CONTENT = "private-content"

const HOUR_MILLIS = 3_600_000
const KILL_MILLIS = 250

const centsOf = (usd) => Math.round(usd * 1e6) / 1e4

const sum = (items, figureOf) => items.reduce((total, item) => total + figureOf(item), 0)

/** What the books must say of a step: its report or else its worst case, and no less than the steps inside it. */
const owed = (step) => (step.started ? Math.max(step.reportedCents ?? step.maxCents, sum(step.inner, owed)) : 0)

const worstOwed = (step) => Math.max(step.maxCents, step.cents, sum(step.inner, worstOwed))

const billed = (step) => (step.started ? step.cents + sum(step.inner, billed) : 0)

export class Oracle {
  faults = []
  /** How often each ending came about. */
  endings = new Map()
  steps = []
  #trace = createHash("sha256")
  #world
  #receiptIds = new Set()
  #queued = new Set()
  /** By the step's name, the id of the receipt that allowed it. */
  #allowed = new Map()
  #outcomes = new Map()
  #refused = new Set()
  #itemsWithContent = new Set()
  #billedInWindow = new Map()
  #approvals = new Map()
  #kills = new Map()

  constructor(world) {
    this.#world = world
  }

  get digest() {
    return this.#trace.copy().digest("hex").slice(0, 16)
  }

  #expect(holds, promise, message) {
    if (!holds) this.faults.push({ promise, message: `at ${nowMillis()} ms, ${message()}` })
  }

  /** Promise 6. */
  heard(text, where) {
    this.#expect(!text.includes(CONTENT), "privacy", () => `content is in ${where}: ${text.slice(0, 300)}`)
  }

  committed({ receipts, enqueued, records, items }) {
    for (const { record } of records) this.heard(record, "a record")
    for (const { name, record } of items) this.#itemsWithContent[record?.includes(CONTENT) ? "add" : "delete"](name)
    // A receipt counts as written when it joins the queue, and must leave that for the log exactly once.
    const queued = enqueued ? JSON.parse(enqueued.split("\n")[1]).drafts : []
    const direct = receipts.filter(({ id }) => !this.#queued.delete(id)).map(({ leaf }) => leaf)
    for (const { id } of queued) this.#queued.add(id)
    for (const leaf of [...direct, ...queued.map((draft) => JSON.stringify(draft))]) {
      this.heard(leaf, "a receipt")
      const { id, type, outcome, name, follows } = JSON.parse(leaf)
      this.#expect(!this.#receiptIds.has(id), "truth", () => `a receipt was written twice: ${leaf}`)
      this.#expect(
        type !== "late",
        "truth",
        () => `a receipt that was written with the key is said to be late: ${leaf}`
      )
      this.#receiptIds.add(id)
      if (type === "decision" && outcome === "allow") this.#allowed.set(name, id)
      if (type === "decision" && (outcome === "block" || outcome === "deny")) this.#refused.add(name)
      if (type !== "outcome" || !follows) continue
      this.#expect(!this.#outcomes.has(follows[0]), "books", () => `a hold ended twice: ${leaf}`)
      this.#outcomes.set(follows[0], outcome)
    }
  }

  /** `phase` is "killing", "killed", "reviving" or "alive". A change whose answer was lost stays in between. */
  switched(agent, phase) {
    this.#kills.set(agent, { phase, sinceMillis: nowMillis() })
  }

  approved({ id, agent, args }) {
    const key = `${agent} ${args.order}`
    this.#approvals.set(key, this.#approvals.get(key) ?? { ids: new Set(), runs: 0 })
    this.#approvals.get(key).ids.add(id)
  }

  submitted(step) {
    this.steps.push(step)
    step.hour = this.#world.settledHour()
    step.killsThen = step.session.accounts.map((name) => this.#kills.get(name))
  }

  /** The request has reached the provider, which bills it whatever happens next. */
  served(step) {
    const { name, session } = step
    step.started = true
    this.#expect(!step.ending, "truth", () => `${name} started after it was called ${step.ending}`)
    this.#expect(!step.mustBlock, "fails closed", () => `${name} started, although ${step.mustBlock}`)
    if (session.accounts.length > 0)
      this.#expect(this.#allowed.has(name), "cap", () => `${name} started before the store had its hold`)
    session.accounts.forEach((account, index) => {
      const kill = this.#kills.get(account)
      const wasKilled = kill?.phase === "killed" && kill === step.killsThen[index]
      this.#expect(!wasKilled, "kill", () => `${name} was made and started after ${account} was killed`)
    })
    if (step.order !== undefined) {
      const approvals = this.#approvals.get(`${session.agent} ${step.order}`) ?? { ids: new Set(), runs: 0 }
      this.#expect(++approvals.runs <= approvals.ids.size, "approval", () => `${name} ran on no approval of its own`)
    }
    for (let each = session; each; each = each.parent) this.#billSession(each, step)
    for (const account of session.accounts) this.#billAccount(account, step)
  }

  #billSession(session, step) {
    const { limits, name } = session
    session.billedCents += step.cents
    session.wasLiedTo ||= step.cents > step.maxCents
    if (!step.outer?.session.lineage.includes(session)) session.outermost.push(step)
    const isWithin = session.wasLiedTo || session.billedCents <= centsOf(limits.usd ?? Infinity)
    this.#expect(isWithin, "cap", () => `${name} was billed ${session.billedCents} cents under $${limits.usd}`)
    this.#expect(session.outermost.length <= (limits.steps ?? Infinity), "cap", () => `${name} ran too many steps`)
    this.#expect(nowMillis() <= session.deadlineMillis, "deadline", () => `${step.name} started after the deadline`)
  }

  /** A step is counted only if there is no doubt about the window of its hold. */
  #billAccount(account, step) {
    const { usd, per } = this.#world.budgets.get(account)
    const isSure = step.hour !== undefined && step.hour === this.#world.settledHour()
    if (this.#world.hasLiars || (per === "hour" && !isSure)) return
    const key = `${account} ${per === "hour" ? step.hour / HOUR_MILLIS : "for life"}`
    const cents = (this.#billedInWindow.get(key) ?? 0) + step.cents
    this.#billedInWindow.set(key, cents)
    this.#expect(cents <= centsOf(usd), "cap", () => `${key} was billed ${cents} cents under $${usd}`)
  }

  /** The provider has answered. */
  answered({ name, session, process }) {
    for (const each of session.lineage)
      this.#expect(nowMillis() <= each.deadlineMillis, "deadline", () => `${name} ran on past the deadline`)
    for (const account of process.isTroubled() ? [] : session.accounts) {
      const kill = this.#kills.get(account)
      const isLate = kill?.phase === "killed" && nowMillis() - kill.sinceMillis > KILL_MILLIS + this.#world.slackMillis
      this.#expect(!isLate, "kill", () => `${name} ran on long after ${account} was killed`)
    }
  }

  /** Promises 1 and 5. */
  ended(step, exit) {
    const error = Exit.isFailure(exit) && !Cause.hasInterruptsOnly(exit.cause) ? Cause.squash(exit.cause) : undefined
    const own = Exit.isSuccess(exit) ? "completed" : error ? "failed" : "cancelled"
    const ending = error?.reason ? `${error._tag} ${error.reason._tag}` : own
    step.ending = ending
    this.endings.set(ending, (this.endings.get(ending) ?? 0) + 1)
    this.#trace.update(`${nowMillis()} ${step.name} ${ending}\n`)

    const isTrue = {
      completed: () => exit.value === step.result,
      failed: () => error === step.error,
      cancelled: () => true,
      StepBlocked: () => !step.started,
      StepInterrupted: () => step.started && centsOf(error.chargedUsd) >= step.maxCents,
      StepOverran: () => step.result !== undefined && this.#world.hasLiars
    }[ending.split(" ")[0]]()
    this.#expect(isTrue, "truth", () => `${step.name} was wrongly called ${ending}: ${error?.stack ?? error}`)
    if (!error?.reason) return
    this.heard(JSON.stringify(error) + error.message, "a stop")
    this.#expect(this.#isDeserved(step, error.reason), "healthy work", () => `${step.name} met: ${error.message}`)
  }

  #isDeserved({ session, process, ...step }, reason) {
    const any = (test) => session.lineage.some(test)
    switch (reason._tag) {
      case "BudgetExceeded":
        return reason.account === undefined
          ? any((each) => sum(each.all, worstOwed) > centsOf(each.limits.usd ?? Infinity))
          : sum(this.#outermostOn(reason.account), worstOwed) > centsOf(this.#world.budgets.get(reason.account).usd)
      case "BudgetContended":
        return (
          reason.held > 0 || reason.stalledMillis !== undefined || process.isTroubled() || reason.account !== undefined
        )
      case "StepLimitExceeded":
        return any(({ all, limits }) => all.length > limits.steps)
      case "DurationLimitExceeded":
        return reason.scope === "step"
          ? step.timeout !== undefined || step.outer
          : any((each) => nowMillis() >= each.openedAtMillis + each.limits.duration)
      case "Killed":
        return this.#kills.has(reason.agent)
      case "GuardUnavailable":
        return process.isTroubled()
      case "CircuitOpen":
        return any(({ circuit }) => circuit)
      case "SessionEnded":
        return any(({ hasEnded }) => hasEnded) || process.link.hasCrashed
      case "UnpricedModel":
      case "PolicyDenied":
        return step.mustBlock
      default:
        return reason._tag.startsWith("Approval") && step.order !== undefined
    }
  }

  #outermostOn(account) {
    const isOn = (step) => step?.session.accounts.includes(account)
    return this.steps.filter((step) => isOn(step) && !isOn(step.outer))
  }

  /** Promise 3, for a session whose steps have all ended. */
  summarised({ name, outermost }, { spentUsd, heldUsd }) {
    const cents = sum(outermost, owed)
    this.#expect(
      centsOf(spentUsd) === cents && heldUsd === 0,
      "books",
      () => `${name} owes ${cents} cents, and shows $${spentUsd} spent and $${heldUsd} held`
    )
  }

  /** Promise 3, once all is over. What a crashed process owes lies between the provider's bill and its worst cases. */
  audited(statuses) {
    this.#expect(this.#queued.size === 0, "truth", () => `${this.#queued.size} receipts never reached the log`)
    for (const { agent, lifetimeUsd, heldUsd, running } of statuses) {
      const steps = this.#outermostOn(agent)
      const [least, most] = [billed, worstOwed].map((ifCrashed) =>
        sum(steps, (step) =>
          step.process.link.hasCrashed
            ? Math.min(ifCrashed(step), ifCrashed === billed ? step.maxCents : Infinity)
            : owed(step)
        )
      )
      const cents = centsOf(lifetimeUsd)
      this.#expect(
        cents >= least && cents <= most,
        "books",
        () => `${agent} owes ${least} to ${most} cents, and shows ${cents}`
      )
      this.#expect(
        heldUsd === 0 && running === 0,
        "books",
        () => `${agent} still has $${heldUsd} held and ${running} running`
      )
    }
    for (const { name, started, process } of this.steps) {
      const outcome = this.#outcomes.get(this.#allowed.get(name))
      const isPrevented = outcome === "not-started" || this.#refused.has(name)
      this.#expect(!(started && isPrevented), "truth", () => `the log says that ${name} was prevented`)
      if (!this.#allowed.has(name) || process.link.hasCrashed) continue
      this.#expect(
        outcome && (started || isPrevented),
        "books",
        () => `the log allows ${name}, and ends it with ${outcome}`
      )
    }
    this.#expect(
      this.#itemsWithContent.size === 0,
      "privacy",
      () => `the store keeps content in ${[...this.#itemsWithContent]}`
    )
  }

  stalled(what) {
    this.#expect(false, "healthy work", () => `${what} never ended`)
  }
}
