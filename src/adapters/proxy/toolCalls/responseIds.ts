/**
 * A stream cannot change its id, so the client knows a revised response by the id of the first attempt. The provider has
 * stored it under the retry's id, and a request that goes on from it must name that one.
 */
import { BoundedMap } from "../../../domain/util/boundedMap.ts"
import { objectOf, parseJson } from "../../../domain/wire/json.ts"

const MAX_REMEMBERED = 20_000

const FIELD = "previous_response_id"

const storedIds = new BoundedMap<string, string>(MAX_REMEMBERED)

/** `owner` keeps one agent's responses at one provider apart from all others. */
export const rememberId = (owner: string, shownId: string, storedId: string): void =>
  void storedIds.set(`${owner} ${shownId}`, storedId)

/** Gives nothing if the request can go as it is. */
export const withStoredId = (owner: string, body: Buffer): string | undefined => {
  if (storedIds.size === 0 || !body.includes(FIELD)) return undefined
  const request = objectOf(parseJson(body))
  const storedId = storedIds.get(`${owner} ${request[FIELD]}`)
  return storedId && JSON.stringify({ ...request, [FIELD]: storedId })
}
