/** What a session's model calls know of each other. */
import type { Balance } from "../../../domain/balance.ts"
import { BoundedMap } from "../../../domain/util/boundedMap.ts"
import type { SessionState } from "../../state/SessionState.ts"
import { keyOf, type ModelRequest } from "./request.ts"

const MAX_NAMED_ACCOUNTS = 1000
const MAX_MODELS = 100
const MAX_ANSWERS = 20

interface History {
  /** Model calls that are waiting or in flight. */
  calls: number
  /** By model, the lengths of the latest answers. */
  readonly answers: BoundedMap<string, ReadonlyArray<number>>
  /** By model, whether a setting of the provider's account chose the dearer tier. */
  readonly usesAccountTier: BoundedMap<string, boolean>
}

const histories = new WeakMap<object, History>()

/** For each store, an object for each named account. So an agent that opens a session for each call has a history too. */
const namedOwners = new WeakMap<object, BoundedMap<string, object>>()

const ownerOf = ({ budget }: SessionState, name: string): object => {
  const owners = namedOwners.get(budget) ?? namedOwners.set(budget, new BoundedMap(MAX_NAMED_ACCOUNTS)).get(budget)!
  return owners.get(name) ?? owners.set(name, {}).get(name)!
}

const historyOf = (owner: object): History => {
  if (!histories.has(owner))
    histories.set(owner, { calls: 0, answers: new BoundedMap(MAX_MODELS), usesAccountTier: new BoundedMap(MAX_MODELS) })
  return histories.get(owner)!
}

/** One for each budget that limits the session's dollars or tokens, innermost first. */
const budgetsOf = (session: SessionState, balances: ReadonlyArray<Balance>): Array<History> =>
  balances
    .filter(({ limits }) => limits.nanoUsd !== Infinity || limits.tokens !== Infinity)
    .map(({ id, name }) =>
      historyOf(
        name === undefined ? (session.lineage.find((each) => each.id === id) ?? session) : ownerOf(session, name)
      )
    )

/** One call's view of the others. */
export class CallHistory {
  private readonly model: string
  private readonly budgets: ReadonlyArray<History>
  /** The tier is learnt anew in each outermost session, since another may use another key. */
  private readonly tiers: History["usesAccountTier"]

  constructor(session: SessionState, balances: ReadonlyArray<Balance>, request: ModelRequest) {
    this.model = keyOf(request.url, request.model)
    this.budgets = budgetsOf(session, balances)
    this.tiers = historyOf(session.lineage.at(-1)!).usesAccountTier
    for (const budget of this.budgets) budget.calls++
  }

  /** Call it once, when the call has ended. */
  leave(): void {
    for (const budget of this.budgets) budget.calls--
  }

  get isAlone(): boolean {
    return this.budgets.every(({ calls }) => calls === 1)
  }

  get answersSeen(): ReadonlyArray<number> {
    return this.budgets[0]?.answers.get(this.model) ?? []
  }

  /** Absent until a reply has shown it. */
  get usesAccountTier(): boolean | undefined {
    return this.tiers.get(this.model)
  }

  sawAnswer(tokens: number): void {
    this.budgets[0]?.answers.set(this.model, [...this.answersSeen.slice(1 - MAX_ANSWERS), tokens])
  }

  sawTier(isAccountTier: boolean): void {
    this.tiers.set(this.model, this.usesAccountTier === true || isAccountTier)
  }
}
