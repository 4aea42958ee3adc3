import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import type * as Scope from "effect/Scope"
import { type Amount, fits, minus, nothing, plus } from "../../domain/amount.ts"
import { type Balance, competes, type Contended } from "../../domain/balance.ts"

/** One request's place in a queue. */
export interface Waiter {
  /** Opens when the request should try again. */
  readonly woken: Latch.Latch
  readonly joinedAtMillis: number
  worst: Amount
  next?: Waiter
  hasLeft?: boolean
  /** It may try alongside the waiter in front. */
  isInvited?: boolean
}

/** How many more may try at once for each request that gets through to a named account. */
const INVITATIONS = 2
/** How far behind the front it looks for waiters that could overtake. */
const MAX_OVERTAKERS_SOUGHT = 100

const wake = (waiters: ReadonlyArray<Waiter>) => Effect.forEach(waiters, ({ woken }) => woken.open, { discard: true })

/** The next waiter. Those that have left are unlinked on the way, but for the last, which newcomers join. */
const behind = (waiter: Waiter): Waiter | undefined => {
  while (waiter.next?.hasLeft && waiter.next.next) waiter.next = waiter.next.next
  return waiter.next
}

const sharedQueues = new WeakMap<object, Map<string, WaitQueue>>()

/**
 * The requests that wait for one account, first come first served, except that a small one may overtake.
 *
 * It may while the request in front does not fit, as long as that one would still fit beside all the overtakers once the
 * older holds have ended. So room that the front cannot use is not wasted, and the front is never starved.
 *
 * One at a time, a queue for a store would admit one request a commit, and might never clear. So each request that gets
 * through invites more to try at once, until one of them does not fit.
 */
export class WaitQueue {
  readonly account: Pick<Balance, "id" | "name">
  /** A named account has none, and each waiter brings its own. */
  readonly timeoutMillis: number | undefined
  front: Waiter | undefined
  /** The last refusal of the waiter in front, with the account as it stood then. */
  refusal: Contended | undefined
  /** When the waiter in front first found that no hold had ended. */
  stalledSinceMillis: number | undefined
  /** How many sessions or requests share it. */
  users = 0
  /** Whether the waiter in front has been refused since the last hold ended. */
  private isFrontRefused = false
  /** By the id of their request, the holds that have overtaken, and their sum. */
  private readonly overtakers = new Map<unknown, Amount>()
  private overtaking = nothing
  private holdsEnded: number | undefined
  private back: Waiter | undefined
  private lastInvited: Waiter | undefined
  /** Invitations that nobody was waiting for. */
  private spareInvitations = 0

  constructor(account: Pick<Balance, "id" | "name">, timeoutMillis?: number) {
    this.account = account
    this.timeoutMillis = timeoutMillis
  }

  /** The one queue in which all users of a store wait for a named account. It is kept while any of their scopes is open. */
  static shared(store: object, name: string): Effect.Effect<WaitQueue, never, Scope.Scope> {
    const queues = sharedQueues.get(store) ?? new Map<string, WaitQueue>()
    sharedQueues.set(store, queues)
    const use = Effect.sync(() => {
      const queue = queues.get(name) ?? new WaitQueue({ name })
      if (queue.users++ === 0) queues.set(name, queue)
      return queue
    })
    return Effect.acquireRelease(use, (queue) => Effect.sync(() => --queue.users === 0 && queues.delete(name)))
  }

  static ifShared(store: object, name: string): WaitQueue | undefined {
    return sharedQueues.get(store)?.get(name)
  }

  /** Wakes those who wait in these queues for what a hold has given back. */
  static holdEnded(queues: ReadonlyArray<WaitQueue>, id: unknown, worst: Amount): Effect.Effect<void> {
    const moved = queues.filter((queue) => queue.isWaitingFor(worst))
    for (const queue of moved) {
      queue.isFrontRefused = false
      // Overtakers come and go while the front is stuck, and must not keep it from timing out.
      if (!queue.forgetOvertaker(id)) queue.stalledSinceMillis = undefined
    }
    return moved.length > 0 ? wake(moved.map(({ front }) => front!)) : Effect.void
  }

  get isNamed(): boolean {
    return this.account.name !== undefined
  }

  isFor({ id, name }: Balance): boolean {
    return this.isNamed ? name === this.account.name : id === this.account.id
  }

  /** Whether it is not the turn of a request with this place, or with none. */
  hasOthersAhead(waiter: Waiter | undefined, worst: Amount): boolean {
    const mayTry = waiter ? waiter === this.front || waiter.isInvited : this.spareInvitations > 0
    return !mayTry && this.isWaitingFor(worst)
  }

  mayOvertake(worst: Amount): boolean {
    if (!this.isFrontRefused) return false
    const { account, dimension, needed } = this.refusal!
    const beside = { ...plus(plus(this.overtaking, worst), needed), steps: 0 }
    return worst[dimension] < needed[dimension] && fits(account.tally.spent, beside, account.limits)
  }

  /** Called before the request is made, since a store may be deciding many at once. */
  addOvertaker(id: unknown, worst: Amount): void {
    this.overtakers.set(id, worst)
    this.overtaking = plus(this.overtaking, worst)
  }

  forgetOvertaker(id: unknown): boolean {
    this.overtaking = minus(this.overtaking, this.overtakers.get(id) ?? nothing)
    return this.overtakers.delete(id)
  }

  /** The queue may have moved since the request tried, so one that lands in front, or may now overtake, is woken at once. */
  join(worst: Amount, nowMillis: number): Waiter {
    const waiter = { woken: Latch.makeUnsafe(!this.front || this.mayOvertake(worst)), worst, joinedAtMillis: nowMillis }
    if (this.front) this.back!.next = waiter
    else this.front = waiter
    return (this.back = waiter)
  }

  /** A waiter did not fit, so the others wait their turn again. If it is in front, those that can overtake it are woken. */
  refuse(waiter: Waiter, refusal: Contended, nowMillis: number): Effect.Effect<void> {
    waiter.isInvited = false
    this.endInvitations()
    if (waiter !== this.front) return Effect.void
    // Holds that end in other processes move the queue too.
    const { holdsEnded, tally, limits } = refusal.account
    if (holdsEnded !== this.holdsEnded) this.stalledSinceMillis = undefined
    this.stalledSinceMillis ??= nowMillis
    Object.assign(this, { refusal, holdsEnded, isFrontRefused: true })

    const small = []
    for (let next = behind(waiter), sought = 0; next && sought < MAX_OVERTAKERS_SOUGHT; next = behind(next), sought++)
      if (!next.hasLeft && this.mayOvertake(next.worst) && fits(tally.committed, { ...next.worst, steps: 0 }, limits))
        small.push(next)
    return wake(small)
  }

  leave(waiter: Waiter, gotThrough: boolean): Effect.Effect<unknown> {
    waiter.hasLeft = true
    if (this.front !== waiter) return Effect.void
    this.isFrontRefused = false
    while (this.front?.hasLeft) this.front = this.front.next
    if (this.front) {
      const invited = gotThrough && this.isNamed ? this.invite() : []
      return wake([this.front, ...invited])
    }
    this.refusal = this.stalledSinceMillis = undefined
    this.overtakers.clear()
    this.overtaking = nothing
    this.endInvitations()
    return Effect.void
  }

  /** Whether anyone waits here for something that this worst case takes. */
  private isWaitingFor(worst: Amount): boolean {
    return this.front !== undefined && (!this.refusal || competes(worst, this.refusal.account))
  }

  private invite(): Array<Waiter> {
    const invited = []
    this.spareInvitations += INVITATIONS
    for (
      let waiter = (this.lastInvited ?? this.front)?.next;
      waiter && this.spareInvitations > 0;
      waiter = waiter.next
    ) {
      this.lastInvited = waiter
      if (waiter.hasLeft) continue
      this.spareInvitations--
      waiter.isInvited = true
      invited.push(waiter)
    }
    return invited
  }

  private endInvitations(): void {
    this.lastInvited = undefined
    this.spareInvitations = 0
  }
}
