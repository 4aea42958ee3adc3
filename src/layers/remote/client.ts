/** The parts that the remote services share. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { DecisionDraft } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { InvalidOptions } from "../../domain/options/validation.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import type { AccountView, AccountUpdates, Problem } from "../../protocol/messages.ts"
import { errorFrom, type TypedError } from "../../protocol/problems.ts"
import type { InputOf, OutputOf, RouteName } from "../../protocol/routes.ts"
import { AccountCache } from "../fleet/accountCache.ts"
import type { Notifier } from "../notices/notifier.ts"
import type { Connection } from "./connection.ts"
import { RemoteAccount } from "./remoteAccount.ts"
import { RetryQueue } from "./retryQueue.ts"

type Tagged<Tag> = Extract<TypedError, { readonly _tag: Tag }>

const MAX_RECEIPTS_IN_DOUBT = 100_000

export class GatewayClient {
  readonly connection: Connection
  readonly retryQueue: RetryQueue
  readonly notifier: Notifier
  readonly accounts: AccountCache<RemoteAccount, AccountView>
  /** The ids of receipts that were sent in a request whose reply was lost, and so may be in the log. */
  readonly receiptsInDoubt = new BoundedMap<string, true>(MAX_RECEIPTS_IN_DOUBT)
  /** The agent whose key this is, if it is an agent's. */
  readonly keyAgent = Effect.map(this.call("me", {}), ({ agent }) => agent).pipe(
    Effect.cachedWithTTL((exit) => (exit._tag === "Success" ? Infinity : 0)),
    Effect.runSync
  )

  constructor(connection: Connection, notifier: Notifier, sinceMillis: number) {
    this.connection = connection
    this.retryQueue = new RetryQueue(connection)
    this.notifier = notifier
    this.accounts = new AccountCache<RemoteAccount, AccountView>(
      (name) => new RemoteAccount(name),
      notifier,
      sinceMillis
    )
  }

  /** Fails with the gateway's error if its tag is `expected`. Any other error becomes `GuardUnavailable`. */
  call<Name extends RouteName, Tag extends TypedError["_tag"] = never>(
    name: Name,
    input: InputOf<Name>,
    { expected = [], once = false }: { readonly expected?: ReadonlyArray<Tag>; readonly once?: boolean } = {}
  ): Effect.Effect<OutputOf<Name>, Tagged<Tag> | GuardUnavailable> {
    return Effect.suspend(() =>
      Effect.flatMap(this.connection.request(name, input, once ? crypto.randomUUID() : undefined), (reply) => {
        if (Result.isSuccess(reply)) return Effect.succeed(reply.success)
        const { error, message } = reply.failure
        return error === "InvalidOptions" && once
          ? Effect.die(new InvalidOptions({ message }))
          : Effect.fail(this.errorOf(reply.failure, expected))
      })
    )
  }

  /** Gives the receipt a new id if its own may already be in the log. */
  withFreeId(receipt: DecisionDraft): DecisionDraft {
    return this.receiptsInDoubt.has(receipt.id) ? { ...receipt, id: newReceiptId() } : receipt
  }

  errorOf<Tag extends TypedError["_tag"]>(
    problem: Problem,
    expected: ReadonlyArray<Tag>
  ): Tagged<Tag> | GuardUnavailable {
    const error = expected.includes(problem.error as Tag) ? errorFrom(problem) : undefined
    return (error as Tagged<Tag> | undefined) ?? this.connection.failure(`refused: ${problem.message}`)
  }

  applyUpdates({ accounts = [], notices = [] }: AccountUpdates): void {
    for (const view of accounts) this.accounts.update(view)
    for (const notice of notices) {
      this.notifier.call(notice)
      this.notifier.post(notice)
    }
  }

  /** Reloads some accounts, by the route `look`. The gateway adds any that are new. */
  refresh(
    accounts: ReadonlyArray<RemoteAccount>,
    enclosing?: string
  ): Effect.Effect<OutputOf<"look">, GuardUnavailable> {
    return Effect.tap(this.call("look", { accounts: accounts.map(({ name }) => name), enclosing }), (news) =>
      Effect.sync(() => this.applyUpdates(news))
    )
  }
}
