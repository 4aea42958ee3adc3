/** A member's place on a roster. */
export interface Place<Member> {
  readonly roster: Roster<Member>
  readonly member: Member
  before: Place<Member> | undefined
  after: Place<Member> | undefined
}

/**
 * Members in the order in which they joined. A `Set` that members keep joining and leaving chains its old tables
 * together, and the garbage collector then has to copy everything that was ever in it.
 */
export class Roster<Member> {
  private first: Place<Member> | undefined
  private last: Place<Member> | undefined

  get isEmpty(): boolean {
    return this.first === undefined
  }

  join(member: Member): Place<Member> {
    const place: Place<Member> = { roster: this, member, before: this.last, after: undefined }
    if (this.last) this.last.after = place
    else this.first = place
    return (this.last = place)
  }

  /** A place may be left only once. */
  leave(place: Place<Member>): void {
    const { before, after } = place
    if (before) before.after = after
    else this.first = after
    if (after) after.before = before
    else this.last = before
    place.before = place.after = undefined
  }

  *[Symbol.iterator](): Generator<Member> {
    for (let place = this.first; place; place = place.after) yield place.member
  }
}
