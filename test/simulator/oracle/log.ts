/** What the store's receipts say, as they are committed. */
import { nanoOf } from "./owed.ts"

export class Log {
  /** Each receipt that allowed a step, with its `outcome` once it has one. */
  decisions = new Map()
  /** The names of the steps that a receipt calls blocked or denied. */
  refused = new Set()
  /** The ids of the receipts in PostgreSQL's queue. */
  queued = new Set()
  #ids = new Set()
  #latestByName = new Map()
  #oracle

  constructor(oracle) {
    this.#oracle = oracle
  }

  /** Gives a decision that no step has started on. A step's `label` is its receipt's name or id. */
  decisionFor({ label }) {
    const decision = this.decisions.get(label) ?? this.#latestByName.get(label)
    return decision?.isUsed ? undefined : decision
  }

  /** A receipt counts as written when it joins the queue, and must leave that for the log exactly once. */
  committed({ receipts, enqueued }) {
    for (const { id, leaf } of receipts) if (!this.queued.delete(id)) this.written(leaf)
    for (const draft of enqueued ? JSON.parse(enqueued.split("\n")[1]).drafts : []) {
      this.queued.add(draft.id)
      this.written(JSON.stringify(draft))
    }
  }

  written(leaf) {
    const oracle = this.#oracle
    const { id, type, outcome, name, follows, holdUsd = 0, costUsd, confirmed } = JSON.parse(leaf)
    oracle.heard(leaf, "a receipt")
    oracle.expect(!this.#ids.has(id), "truth", () => `a receipt was written twice: ${leaf}`)
    oracle.expect(type !== "late", "truth", () => `a receipt that was written with the key is called late: ${leaf}`)
    this.#ids.add(id)

    if (type === "decision" && (outcome === "block" || outcome === "deny")) this.refused.add(name)
    if (type === "decision" && outcome === "allow") {
      const decision = { leaf, hold: nanoOf(holdUsd) }
      this.decisions.set(id, decision)
      this.#latestByName.set(name, decision)
    }
    const decision = type === "outcome" && this.decisions.get(follows?.[0])
    if (!decision) return
    oracle.expect(!decision.outcome, "books", () => `a hold ended twice: ${leaf}`)
    decision.outcome = { leaf, how: outcome, cost: nanoOf(costUsd), confirmed, place: this.#ids.size }
  }
}
