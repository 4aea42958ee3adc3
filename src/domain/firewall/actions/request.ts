/** Reads an action out of an HTTP request, whether `curl`, code or a tool makes it. */
import type { Action } from "./action.ts"
import { actionIn } from "./phrase.ts"
import { nounOf, wordsOf } from "./vocabulary.ts"

export interface Request {
  readonly method: string
  /** It may lack its scheme or its host, and may hold placeholders. */
  readonly url: string
  readonly body: string
}

const MAX_URL_LENGTH = 2000

const partsOf = (url: string) => {
  const [, host = "", path = "", query = ""] =
    /^(?:[a-z]+:\/\/)?(?:[^/@]*@)?(\[[^\]]*\]|[^/:?#]*)[^/?#]*([^?#]*)(.*)/is.exec(url.slice(0, MAX_URL_LENGTH)) ?? []
  return { host, segments: path.split("/").filter(Boolean), query }
}

export const isLocal = (url: string): boolean =>
  /^:\d*(\/|$)/.test(url) ||
  /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|host\.docker\.internal|.+\.test)$/i.test(partsOf(url).host)

/** These exist to try requests on, and keep nothing. */
const echoServices = /^(httpbin\.org|postman-echo\.com|jsonplaceholder\.typicode\.com|reqres\.in)$/

/** The object of a URL is its last known noun. A segment after a plural, as in `/users/admin`, is a name and is skipped. */
const objectAt = (segments: ReadonlyArray<string>) => {
  const nouns = segments.map((segment) => (/\d{3}|\./.test(segment) ? undefined : nounOf(wordsOf(segment))))
  const isKnown = (index: number) => nouns[index] !== undefined && nouns[index] !== "unknown"
  const isPlural = (index: number) => segments[index]?.endsWith("s")
  // A repository is named by its owner too.
  const isName = (index: number) =>
    (isKnown(index - 1) && isPlural(index - 1) && !isPlural(index)) ||
    segments.slice(Math.max(0, index - 2), index).some((segment) => /^repos(itories)?$/.test(segment))
  return nouns.findLast((_, index) => isKnown(index) && !isName(index))
}

/** The fields at the top of each mutation in a GraphQL document, which may still be inside its JSON. */
const mutationsIn = (body: string): ReadonlyArray<string> => {
  const names: Array<string> = []
  let [depth, isMutation] = [0, false]
  const start = body.search(/(?<=^|["'=}\n]|\\n)\s{0,40}mutation\b/)
  const document = start < 0 ? "" : body.slice(start).replace(/\\[nrt]/g, " ")
  for (const [token, alias] of document.matchAll(/[{}()]|\w+(\s{0,9}:)?/g)) {
    if ("{(".includes(token)) depth++
    else if ("})".includes(token)) depth--
    else if (depth === 0) isMutation = token === "mutation" || (isMutation && token !== "query" && token !== "fragment")
    else if (depth === 1 && isMutation && !alias) names.push(token)
  }
  return names
}

/** A search engine's order to delete whatever a query matches, where the query matches everything. */
const deletesEverything = /delete[^]{0,200}(\*:\*|match_all)/i

export const actionsOfRequest = ({ method, url, body }: Request): ReadonlyArray<Action> => {
  const { host, segments, query } = partsOf(url)
  if (isLocal(url) || echoServices.test(host)) return []
  if (/^delete$/i.test(method)) {
    const object = /\/heads\/(main|master)$/.test(url) ? "resource" : objectAt(segments)
    // A host that is not named in full may be the agent's own server, whose users are made for a test.
    const mayBeOwnServer = !/\.[a-z\d]+$/i.test(host) && (object === undefined || object === "identity")
    return mayBeOwnServer || object === "minor" || object === "unknown"
      ? []
      : [{ verb: "destroy", object: object ?? "resource" }]
  }
  if (/^(get|head|options)$/i.test(method)) return []
  if (deletesEverything.test(`${segments.at(-1)} ${body.slice(0, 500)}`))
    return [{ verb: "destroy", object: "resource" }]

  // Other APIs name the operation at the end of the path, in a parameter or in a mutation.
  const operation = /(?:^|[?&"])(?:action|operation)"?[=:] ?"?(\w+)/i.exec(`${query}&${body.slice(0, 500)}`)?.[1]
  const owner = segments.slice(0, -1).findLast((segment) => objectAt([segment])) ?? ""
  const phrases = [
    ...[segments.at(-1), operation].map((name = "") => ({ subject: wordsOf(owner), terms: [wordsOf(name)] })),
    ...mutationsIn(body).map((name) => ({ terms: [wordsOf(name)] }))
  ]
  return phrases.flatMap((phrase) => actionIn(phrase) ?? []).filter(({ verb }) => verb === "destroy")
}
