/** Runs a request on a client's tabs, in a commit that it shares with the others that are waiting. */
import * as Effect from "effect/Effect"
import { type Key, ownerOf } from "../domain/access/key.ts"
import { quotaNames } from "../domain/access/quota.ts"
import type { Books } from "../domain/fleet/books.ts"
import { type Client, clientOf, Counter, needsOf } from "../domain/fleet/counter.ts"
import { holdIn, holdName } from "../domain/fleet/holdRecord.ts"
import type { Tab } from "../domain/fleet/tab.ts"
import { toUsd } from "../domain/money.ts"
import { Recent } from "../domain/recent.ts"
import { heldOf } from "../domain/tally.ts"
import type { Fleet } from "../layers/fleet/fleet.ts"
import { toCost, toLimits } from "../protocol/figures.ts"
import type { AccountView } from "../protocol/messages.ts"

const REMEMBERED_HOLDS = 20_000

const viewOf = ({ name, revision, limits, tally, refused, renewsAtMillis, holdsEnded, kill }: Tab): AccountView => ({
  name,
  revision,
  limits: toLimits(limits),
  spent: toCost(tally.spent),
  held: toCost(heldOf(tally)),
  unconfirmedUsd: toUsd(tally.spent.nanoUsd - tally.confirmedNanoUsd),
  refused,
  renewsAtMillis: renewsAtMillis ?? null,
  holdsEnded,
  kill
})

export class Teller {
  private readonly fleet: Fleet
  /** A transaction must know a hold's accounts before it locks them. For a hold that was placed here, that saves a read. */
  private readonly clients = new Recent<string, Client>(REMEMBERED_HOLDS)

  constructor(fleet: Fleet) {
    this.fleet = fleet
  }

  remember(id: string, client: Client): void {
    this.clients.set(holdName(client.owner, id), client)
  }

  /** Whose hold this is, if the key has one of that id. */
  clientOf(key: Key, id: string) {
    const [owner, name] = [ownerOf(key), holdName(ownerOf(key), id)]
    const known = this.clients.get(name)
    if (known) return Effect.succeed(known)
    const find = ({ items }: Books) => [holdIn(items, name)].map((hold) => hold && clientOf(owner, hold))[0]
    return this.fleet.access.look([], find, { names: [name] })
  }

  /** `work` may use the holds in `ids`. Gives its result, with news of the accounts. */
  run<A>(key: Key, client: Client, ids: ReadonlyArray<string>, work: (counter: Counter, books: Books) => A) {
    const { batch, notifier } = this.fleet
    const { accounts, names } = needsOf(client, ...ids)
    const done = batch.run({ accounts, names: [...names, ...quotaNames(key)] }, (books) => {
      const counter = new Counter(books, client)
      const result = work(counter, books)
      return { result, notices: counter.finish(), accounts: counter.tabs.map(viewOf) }
    })
    return Effect.map(done, (done) => {
      for (const notice of done.notices) notifier.post(notice)
      return done
    })
  }
}
