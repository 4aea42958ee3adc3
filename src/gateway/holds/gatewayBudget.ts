/** Runs a request on a client's accounts, in a commit that it shares with the others that are waiting. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Key, ownerOf } from "../../domain/access/key.ts"
import { quotaNames } from "../../domain/access/quota.ts"
import type { Amount } from "../../domain/amount.ts"
import { type Client, clientOf, ClientAccounts, namesFor } from "../../domain/fleet/clientAccounts.ts"
import { holdIn, holdName } from "../../domain/fleet/holdRecord.ts"
import type { LocalAccount } from "../../domain/fleet/localAccount.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import { toUsd } from "../../domain/money.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { heldOf } from "../../domain/tally.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import { inQuotes } from "../../domain/util/text.ts"
import type { FleetParts } from "../../layers/fleet/parts.ts"
import { WaitQueue } from "../../programs/budget/waitQueue.ts"
import { toCost, toLimits } from "../../protocol/amounts.ts"
import type { AccountView, AccountUpdates } from "../../protocol/messages.ts"
import { type Refused, refused } from "../../protocol/problems.ts"
import type { InputOf } from "../../protocol/routes.ts"
import { spenderOf } from "../handlers/handler.ts"

const REMEMBERED_HOLDS = 5000
const DEFAULT_LEASE_SECONDS = 600
const MAX_DEPTH = 200

export const leaseMillisOf = (seconds = DEFAULT_LEASE_SECONDS): number => Math.ceil(seconds * 1000)

export const noSuchHold = (id: string): Refused => refused("NotFound", `This key has no hold ${inQuotes(id)}.`)

/** For a request that places no hold. */
export const bareClient = (key: Key, lease: string, accounts: ReadonlyArray<string>): Client => ({
  owner: ownerOf(key),
  agent: "",
  lease,
  leaseMillis: 0,
  around: [],
  accounts: [...new Set(accounts)]
})

type Placing = Pick<InputOf<"reserve">, "agent" | "accounts" | "enclosing" | "lease" | "leaseSeconds" | "model">

const clientInside = (
  key: Key,
  id: string,
  given: Placing,
  outer: Client | undefined
): Effect.Effect<Client, Refused> => {
  const accounts = outer ? [...(given.accounts ?? []), ...outer.accounts] : given.accounts
  return Effect.map(spenderOf(key, { agent: given.agent ?? outer?.agent, accounts }), ({ agent, accounts }) => ({
    owner: ownerOf(key),
    agent,
    lease: outer?.lease ?? given.lease ?? id,
    leaseMillis: outer?.leaseMillis ?? leaseMillisOf(given.leaseSeconds),
    around: outer ? [given.enclosing!, ...outer.around] : [],
    accounts,
    model: given.model
  }))
}

const viewOf = ({
  name,
  revision,
  limits,
  shadowLimits,
  tally,
  refused,
  renewsAtMillis,
  windows,
  holdsEnded,
  kill
}: LocalAccount): AccountView => ({
  name,
  revision,
  limits: toLimits(limits),
  shadowLimits: shadowLimits && toLimits(shadowLimits),
  spent: toCost(tally.spent),
  held: toCost(heldOf(tally)),
  unconfirmedUsd: toUsd(tally.spent.nanoUsd - tally.confirmedNanoUsd),
  refused,
  renewsAtMillis: renewsAtMillis ?? null,
  windows,
  holdsEnded,
  kill
})

export class GatewayBudget {
  private readonly fleet: FleetParts
  /** A transaction must know a hold's accounts before it locks them. For a hold that was placed here, that saves a read. */
  private readonly clients = new BoundedMap<string, Client>(REMEMBERED_HOLDS)

  constructor(fleet: FleetParts) {
    this.fleet = fleet
  }

  /** Names this gateway among the processes that wait for an account. */
  get waiterId(): string {
    return `${this.fleet.localAccounts.writer} http`
  }

  queueFor(account: string): Effect.Effect<WaitQueue, never, Scope.Scope> {
    return WaitQueue.shared(this, account)
  }

  /** Wakes the requests that wait for what a hold has just given back. */
  holdEnded({ owner, accounts }: Client, id: string, worst: Amount): Effect.Effect<void> {
    return WaitQueue.holdEnded(
      accounts.flatMap((account) => WaitQueue.ifShared(this, account) ?? []),
      holdName(owner, id),
      worst
    )
  }

  remember(id: string, client: Client): void {
    this.clients.set(holdName(client.owner, id), client)
  }

  forget(key: Key, id: string): void {
    this.clients.delete(holdName(ownerOf(key), id))
  }

  /** The client that a hold belongs to, if the key has one of that id. */
  clientOf(key: Key, id: string) {
    const [owner, name] = [ownerOf(key), holdName(ownerOf(key), id)]
    const known = this.clients.get(name)
    if (known) return Effect.succeed(known)
    const find = ({ items }: WorkingCopy) => [holdIn(items, name)].map((hold) => hold && clientOf(owner, hold))[0]
    return this.fleet.access.read([], find, { names: [name] })
  }

  /** The client that a new hold will belong to. A hold inside another shares its lease and its accounts. */
  clientFor(key: Key, id: string, given: Placing): Effect.Effect<Client, Refused | GuardUnavailable> {
    const { enclosing } = given
    if (enclosing === undefined) return clientInside(key, id, given, undefined)
    return Effect.flatMap(this.clientOf(key, enclosing), (outer) => {
      if (!outer?.accounts.length) return noSuchHold(enclosing)
      if (outer.around.length >= MAX_DEPTH) return refused("InvalidOptions", `Holds can be at most ${MAX_DEPTH} deep.`)
      return clientInside(key, id, given, outer)
    })
  }

  /** `work` may use the holds in `ids`. Only Breakwater's own client keeps a copy of its accounts, and `wantsAccounts` back. */
  run<A>(
    key: Key,
    client: Client,
    ids: ReadonlyArray<string>,
    wantsAccounts: boolean,
    work: (accounts: ClientAccounts, copy: WorkingCopy) => A
  ) {
    const { batch, notifier } = this.fleet
    const done = batch.run(
      { accounts: client.accounts, names: namesFor(client, ids).concat(quotaNames(key)) },
      (copy) => {
        const accounts = new ClientAccounts(copy, client)
        const result = work(accounts, copy)
        const notices = accounts.finish()
        const updates: AccountUpdates = {
          notices: notices.length > 0 ? notices : undefined,
          accounts: wantsAccounts ? accounts.all.map(viewOf) : undefined
        }
        return { result, updates }
      }
    )
    return Effect.map(done, (done) => {
      done.updates.notices?.forEach(notifier.post)
      return done
    })
  }
}
