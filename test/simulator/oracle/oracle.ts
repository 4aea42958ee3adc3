/**
 * The judge of each promise. It works from what the agents asked for and what reached the provider, and never from the
 * guard's own arithmetic. Money is in billionths of a dollar.
 */
import { createHash } from "node:crypto"
import { audit } from "./audit.ts"
import { Log } from "./log.ts"
import { nanoOf, owed, sum, sumRanges, worstOwed } from "./owed.ts"
import { isDeserved, isTrue } from "./stops.ts"

/** In every argument, prompt, result and error. */
export const CONTENT = "private-content"

const KILL_MILLIS = 250

const entryOf = (map, key, make) => map.get(key) ?? map.set(key, make()).get(key)

/** Its reply may still be read in the background. */
const wasLeft = ({ model, ending = "cancelled" }) => model && /^(cancelled|aborted|unread)|SessionEnded/.test(ending)

/** A step that is stopped waits only a second for a slow store, and gives its hold back when the answer comes. */
const mayStillHold = (step) => wasLeft(step) || (!step.started && step.process.isTroubled())

export class Oracle {
  faults = []
  steps = []
  log = new Log(this)
  #trace = createHash("sha256")
  #world
  #itemsWithContent = new Set()
  #outermost = new Map()
  #passable = new Set()
  #billedInWindow = new Map()
  #approvals = new Map()
  #kills = new Map()

  constructor(world) {
    this.#world = world
  }

  get digest() {
    return this.#trace.copy().digest("hex").slice(0, 16)
  }

  expect(holds, promise, message) {
    if (!holds) this.faults.push({ promise, message: `at ${this.#world.nowMillis()} ms, ${message()}` })
  }

  /** The steps that are charged to an account, without those that are inside them. */
  outermostOn(account) {
    return entryOf(this.#outermost, account, () => [])
  }

  /** Promise 6. */
  heard(text, where) {
    this.expect(!text.includes(CONTENT), "privacy", () => `content is in ${where}: ${text.slice(0, 300)}`)
  }

  committed(changes) {
    for (const { record } of changes.records) this.heard(record, "a record")
    for (const { name, record } of changes.items)
      this.#itemsWithContent[record?.includes(CONTENT) ? "add" : "delete"](name)
    this.log.committed(changes)
  }

  /** `phase` is "killing", "killed", "reviving" or "alive". A change whose answer was lost stays in between. */
  switched(agent, phase) {
    this.#kills.set(agent, { phase, sinceMillis: this.#world.nowMillis() })
  }

  approved({ id, agent, args }) {
    this.#approvalsOf(agent, args.order).ids.add(id)
  }

  #approvalsOf(agent, order) {
    return entryOf(this.#approvals, `${agent} ${order}`, () => ({ ids: new Set(), runs: 0 }))
  }

  /** The session is about to open. */
  opening(session) {
    Object.assign(session, { openedAtMillis: this.#world.nowMillis(), billed: 0, all: [], outermost: [] })
    session.lineage = [session, ...(session.parent?.lineage ?? [])]
  }

  opened(session) {
    session.deadlineMillis = this.#world.nowMillis() + (session.limits.duration ?? Infinity)
  }

  closed(session) {
    session.hasEnded = true
  }

  submitted(step) {
    const { session, outer } = step
    Object.assign(step, { inner: [], billed: 0, hour: this.#world.settledHour() })
    step.killsThen = session.accounts.map((name) => this.#kills.get(name))
    this.steps.push(step)
    outer?.inner.push(step)
    for (const each of session.lineage) each.all.push(step)
    for (const account of session.accounts)
      if (!outer?.session.accounts.includes(account)) this.outermostOn(account).push(step)
  }

  /** The operation has begun, or the request has left the guard. */
  served(step) {
    const { name, session, ending } = step
    this.expect(!step.started, "truth", () => `${name} was sent twice`)
    step.started = true
    // A proxy takes a moment to hear that its client has left.
    const isTooLate = ending && !(step.kind === "proxy" && wasLeft(step))
    this.expect(!isTooLate, "truth", () => `${name} started after it was called ${ending}`)
    this.expect(!step.mustBlock, "fails closed", () => `${name} started, although ${step.mustBlock}`)
    if (session.accounts.length > 0) this.#expectHold(step)
    session.accounts.forEach((account, index) => {
      const kill = this.#kills.get(account)
      const wasKilled = kill?.phase === "killed" && kill === step.killsThen[index]
      this.expect(!wasKilled, "kill", () => `${name} was made and started after ${account} was killed`)
    })
    if (step.order !== undefined) {
      const approvals = this.#approvalsOf(session.agent, step.order)
      this.expect(++approvals.runs <= approvals.ids.size, "approval", () => `${name} ran on no approval of its own`)
    }
    for (const each of session.lineage) {
      if (!step.outer?.session.lineage.includes(each)) each.outermost.push(step)
      this.expect(each.outermost.length <= (each.limits.steps ?? Infinity), "cap", () => `${name} is one step too many`)
    }
    this.#expectInTime(step, "started after")
    // It counts toward an hour only if there is no doubt about the window of its hold.
    if (step.hour !== this.#world.settledHour()) step.hour = undefined
  }

  #expectHold(step) {
    const decision = this.log.decisionFor(step)
    this.expect(decision, "cap", () => `${step.name} started with no hold of its own in the store`)
    step.decision = decision && Object.assign(decision, { isUsed: true })
  }

  #expectInTime({ name, session }, what) {
    const lastMillis = Math.min(...session.lineage.map((each) => each.deadlineMillis)) + this.#world.timerSlackMillis
    this.expect(this.#world.nowMillis() <= lastMillis, "deadline", () => `${name} ${what} the deadline`)
  }

  /** The provider adds to its bill. Promise 2. */
  billed(step, amount) {
    const { budgets, hasLiars } = this.#world
    step.billed += amount
    for (const each of step.session.lineage) {
      each.billed += amount
      each.wasLiedTo ||= step.cost > step.max
      const isWithin = each.wasLiedTo || each.billed <= nanoOf(each.limits.usd ?? Infinity)
      this.expect(isWithin, "cap", () => `${each.name} was billed ${each.billed} under $${each.limits.usd}`)
    }
    for (const account of hasLiars ? [] : step.session.accounts) {
      const { usd, per } = budgets.get(account)
      if (per === "hour" && step.hour === undefined) continue
      const key = `${account} ${per === "hour" ? `in hour ${step.hour}` : "for life"}`
      const total = (this.#billedInWindow.get(key) ?? 0) + amount
      this.#billedInWindow.set(key, total)
      this.expect(total <= nanoOf(usd), "cap", () => `${key} was billed ${total} under $${usd}`)
    }
  }

  /** The provider has worked until now, when it finished or was hung up on. */
  worked(step) {
    const { name, session, process } = step
    step.hasWorked = true
    if (!wasLeft(step) || !step.ending) this.#expectInTime(step, "ran on past")
    for (const account of process.isTroubled() ? [] : session.accounts) {
      const kill = this.#kills.get(account)
      const lastMillis =
        kill?.phase === "killed" ? kill.sinceMillis + KILL_MILLIS + 10 * this.#world.maxLagMillis : Infinity
      this.expect(this.#world.nowMillis() <= lastMillis, "kill", () => `${name} ran on after ${account} was killed`)
    }
  }

  /** Promises 1 and 5. `result` is what `endingOf` gives. */
  ended(step, result) {
    const { ending, reason, text } = result
    step.ending = ending
    this.#trace.update(`${this.#world.nowMillis()} ${step.name} ${ending} ${step.billed}\n`)
    this.expect(isTrue(this.#world, step, result), "truth", () => `${step.name} was wrongly called ${ending}: ${text}`)
    if (!reason) return
    this.heard(text, "a stop")
    const known = { isPassable: (account) => this.#isPassable(account), wasKilled: (name) => this.#kills.has(name) }
    this.expect(isDeserved(this.#world, step, reason, known), "healthy work", () => `${step.name} met: ${text}`)
  }

  #isPassable(account) {
    const isPassed = () => sum(this.outermostOn(account), worstOwed) > nanoOf(this.#world.budgets.get(account).usd)
    if (!this.#passable.has(account) && isPassed()) this.#passable.add(account)
    return this.#passable.has(account)
  }

  /** Promise 3, for a session whose steps have all ended. */
  summarised({ name, outermost, all }, { spentUsd, heldUsd }) {
    const [least, most] = sumRanges(outermost, owed)
    const [spent, held] = [nanoOf(spentUsd), nanoOf(heldUsd)]
    this.expect(
      spent + held >= least && spent <= most && (held === 0 || all.some(mayStillHold)),
      "books",
      () => `${name} owes ${least} to ${most}, and shows ${spent} spent and ${held} held`
    )
  }

  /** Promise 3, once all is over. */
  audited(statuses) {
    audit(this, statuses)
    const kept = this.#itemsWithContent
    this.expect(kept.size === 0, "privacy", () => `the store keeps content in ${[...kept]}`)
  }

  stalled(what) {
    this.expect(false, "healthy work", () => `${what} never ended`)
  }
}
