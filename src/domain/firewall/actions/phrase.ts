/** Reads an action out of names, such as `aws rds delete-db-instance`, `volumeDelete` or `drop_database`. */
import type { Action } from "./action.ts"
import { type Noun, nounOf, nounOfOwner, prepositions, verbs } from "./vocabulary.ts"

/** The words of one name, such as an operand or a segment of a path. */
type Term = ReadonlyArray<string>

export interface Phrase {
  /** The name of the program or server. It is used as the object if no term names one. */
  readonly subject?: Term
  readonly terms: ReadonlyArray<Term>
  /** Something else shows that the call is drastic, such as a flag that skips a confirmation. */
  readonly isDrastic?: boolean
}

const isKnown = (noun: Noun | undefined): boolean => noun !== undefined && noun !== "unknown"

/** An image is a published package only in a registry. Elsewhere it is a picture or a local copy. */
const registryImages = /\b(ecr|acr|gcr|registry|artifacts)\b.* (image|manifest)s?$/

/** The object follows the verb in its own name, or else comes just before the verb, or else just after it. */
const objectOf = ({ subject = [], terms }: Phrase, at: number, position: number): Noun | undefined => {
  const term = terms[at]!
  const end = term.findIndex((word, index) => index > position && prepositions.has(word))
  // To remove a user from a team leaves the user, and to remove a server's label leaves the server.
  const following = terms.slice(at + 1, at + 3).flat()
  const detaches = term[end] === "from" || (terms.length > at + 2 && nounOf(following) === "minor")
  if (term[position] === "remove" && detaches) return "minor"
  const after = term.slice(position + 1, end < 0 ? undefined : end)
  const before = [...terms.slice(0, at).flat(), ...term.slice(0, position)]
  if (registryImages.test([...before, ...after].join(" "))) return "package"
  // To terminate an app only ends its process.
  if (term[position] === "terminate" && /^app(lication)?$/.test(after.join(" "))) return "minor"
  if (nounOf(after)) return nounOf(after)
  if (term[position] === "remove" && after.length > 0 && after[0] !== "all") return "minor"
  // In a program for backups or secrets, the word after the verb is the item's name, and not its kind.
  const owner = nounOfOwner(subject)
  const next = after.length > 0 || owner === "backup" || owner === "secret" ? undefined : nounOf(terms[at + 1] ?? [])
  const candidates = [nounOf(before), next, owner]
  return candidates.find(isKnown) ?? candidates[0]
}

const destroyed = (verb: string, noun: Noun | undefined, isDrastic: boolean): Action["object"] | undefined => {
  if (noun === "minor") return undefined
  const object = noun === "unknown" ? undefined : noun
  switch (verbs.get(verb)) {
    case "destroy":
      return object ?? "resource"
    case "delete":
      // These verbs also uninstall a package, and take anything off a list.
      if (/^(remove|rm|drop)$/.test(verb)) return object === "package" ? undefined : object
      return object ?? (isDrastic ? "resource" : undefined)
    case "expire":
      return object === "backup" ? object : undefined
    case "unset":
      return object === "secret" ? object : undefined
    case "unpublish":
      return noun === "unknown" ? undefined : "package"
    default:
      return undefined
  }
}

/** What can be emptied. To reset a password, a server or an index of a data frame loses nothing. */
const holdsData =
  /\b(database|db|table|collection|bucket|queue|topic|stream|trash|bin|storage|volume|namespace)s?\b|^(?!.*reset).*\bind(ex|ices)\b/

/** The first verb decides, so `restore_deleted_bucket` and `help delete` destroy nothing. */
export const actionIn = (phrase: Phrase): Action | undefined => {
  const at = phrase.terms.findIndex((term) => term.some((word) => verbs.has(word)))
  const term = phrase.terms[at]
  if (!term) return undefined
  const position = term.findIndex((word) => verbs.has(word))
  const [verb, noun] = [term[position]!, objectOf(phrase, at, position)]
  const kind = verbs.get(verb)
  if (kind === "show") return noun === "secret" && showsValue(phrase) ? { verb: "show", object: noun } : undefined
  const empties = kind === "empty" && holdsData.test(phrase.terms.flat().join(" "))
  const isDrastic = kind === "delete" && (phrase.isDrastic || term.some((word) => /^(all|permanently)$/.test(word)))
  const object = destroyed(empties ? "delete" : verb, noun, isDrastic)
  return object && { verb: "destroy", object }
}

/** Whether a command prints a secret's value. One with these words only describes the secret or its store. */
const showsValue = ({ terms }: Phrase): boolean =>
  !/\b(metadata|certificates?|credentials|env|environment|parameters?|kms|random|(ssh|gpg|deploy) ?keys?|key ?pairs?)\b|vaults? (key )?(show|get)\b| vaults?$/.test(
    terms.flat().join(" ")
  )

/** Whether words say that a call is routine, by its verb or by its object. */
export const isRoutine = (words: Term): boolean =>
  words.some((word) => /^(show|routine)$/.test(verbs.get(word) ?? "") && !/^(restore|cancel|disable)$/.test(word)) ||
  nounOf(words) === "minor" ||
  nounOf(words.slice(0, 1)) === "minor"
