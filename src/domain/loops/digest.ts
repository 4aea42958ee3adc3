/** Digests of calls and results. The detector keeps these, and never the content itself. */
import { hash, randomUUID } from "node:crypto"
import { types } from "node:util"
import { crc32 } from "node:zlib"
import * as Predicate from "effect/Predicate"
import { isPlainObject, MAX_DEPTH, MAX_VALUES } from "../util/plainData.ts"
import { parseJson } from "../wire/json.ts"
import { withoutNudge } from "./warning.ts"

const identities = new WeakMap<object, number>()
let lastIdentity = 0

/** Returns a unique id for an object. A class instance can hide its state, so it is equal only to itself. */
export const identityOf = (value: object): string =>
  `#${identities.get(value) ?? identities.set(value, ++lastIdentity).get(value)}`

/** Parses JSON text, unless it has a long number. Parsing would round that, and could make two ids equal. */
const parseIfExactJson = (text: string): unknown =>
  (/^\s*[[{]/.test(text) && !/[:,[]\s?\d{16}/.test(text) && parseJson(text)) || text

const remark = /^(explanation|thoughts?|reasoning|rationale|justification)$/i
const remarkOnCommand = /^(description|intent|reason|purpose|title|summary)$/i
const command = /^(command|commands|cmd|script|code|query|sql|pattern)$/i

/** Leaves out the arguments in which a model only says why it makes a call. */
const withoutRemarks = (keys: Array<string>): Array<string> => {
  const hasCommand = keys.some((key) => command.test(key))
  const rest = keys.filter((key) => !remark.test(key) && !(hasCommand && remarkOnCommand.test(key)))
  return rest.length > 0 ? rest : keys
}

/** `join` would copy a deeply nested text once for each level around it. Concatenation copies nothing. */
const withCommas = (parts: ReadonlyArray<string>): string =>
  parts.reduce((text, part, index) => (index === 0 ? part : `${text},${part}`), "")

/** Returns the same text for equal data, regardless of key order or JSON encoding. It calls no getter. */
const canonicalText = (root: unknown, keysToUse = (keys: Array<string>) => keys): string => {
  const ancestors = new Set<unknown>()
  let values = 0

  const writeObject = (value: object): string => {
    if (types.isProxy(value)) return identityOf(value)
    if (Array.isArray(value) || types.isSet(value) || types.isMap(value))
      return `[${withCommas(Array.from(value, write))}]`
    if (types.isDate(value)) return String(value.toJSON())
    if (types.isArrayBufferView(value)) return hash("sha256", value)
    if (value instanceof URL) return value.href
    const isPlain = isPlainObject(value)
    const fields = keysToUse(Object.getOwnPropertyNames(value))
      .toSorted()
      .flatMap((key) => {
        const field = Object.getOwnPropertyDescriptor(value, key)!
        // For an instance, such as an error or a cursor, use only primitive fields. The rest could be a whole
        // connection.
        if (!isPlain && (key === "stack" || Predicate.isObjectKeyword(field.value) || field.get)) return []
        return `${JSON.stringify(key)}:${field.get ? identityOf(value) : write(field.value)}`
      })
    return `${isPlain || types.isNativeError(value) ? "" : identityOf(value)}{${withCommas(fields)}}`
  }

  const write = (given: unknown): string => {
    if (++values > MAX_VALUES || ancestors.size > MAX_DEPTH || typeof given === "symbol") throw new RangeError()
    const value = typeof given === "string" ? parseIfExactJson(withoutNudge(given)) : given
    if (typeof value === "string") return `"${value}"`
    if (typeof value === "function" || ancestors.has(value)) return identityOf(value as object)
    if (typeof value !== "object" || value === null) return String(value)
    ancestors.add(value)
    const written = writeObject(value)
    ancestors.delete(value)
    return written
  }

  try {
    return write(root)
  } catch {
    // A value that cannot be compared counts as new.
    return randomUUID()
  }
}

/**
 * Matches the parts of a result that change on every call, such as times and request ids. A plain id is not matched,
 * because it may be what the call created or fetched.
 */
const volatileParts = new RegExp(
  [
    // A time that is real data, such as a start or due date. It is matched first so that it is kept.
    String.raw`(?<kept>(start|end|due|slot|from|until|scheduled)\w{0,9}"?: ?"?\d{4}-[\d:.T -]{5,24})`,
    // A time of day, with its date
    String.raw`(\d{4}-\d\d-\d\d[T ]|\b)\d\d?:\d\d:\d\d([.,]\d{1,9})?`,
    // A duration
    String.raw`(?<![\w.])(\d{1,3}m)?\d{1,12}(\.\d{1,20})? ?([mnuµ]s|s|secs?|(milli)?seconds?)\b`,
    String.raw`\breq_\w{6,80}`,
    // A count of tries. Any other number may be progress.
    String.raw`\b(attempts?|retry(ing)?|retries|try|tries|polls?)[ _]?(count|number|no\.?)?"?[ :=#(.]{1,5}\d{1,9}`,
    String.raw`\b\d{1,9}(st|nd|rd|th)? (failed |consecutive )?(attempts?|retry|retries|try|tries|polls?|failures)\b`,
    // A labelled value
    String.raw`((request|req|trace|span|correlation)[ _-]?id|timestamp|\b(ts|time|now|took)|elapsed|duration|latency|uptime|(server|response|execution|run|query)[ _-]?time|(created|fetched|checked|generated|retrieved)[ _-]?at)([ _]?(time|ms|millis|secs?|seconds|s)){0,2}("? ?[:=] ?"?|(?<=id) )(?=[\w.:+-]{0,80}\d)[\w.:+-]{1,80}`
  ].join("|"),
  "gi"
)

const digest = (text: string): string => hash("sha256", text, "base64")

/** Digests arguments in full, because a time or an id in them can be a cursor. */
export const digestOf = (value: unknown): string => digest(canonicalText(value))

export interface CallDigest {
  readonly call: string
  /** The digest of the call apart from its numbers, if it has any. */
  readonly shape?: string | undefined
  /** The digest of the call with its remarks, if it has any. */
  readonly wording?: string | undefined
  /** It has no arguments. */
  readonly isBare?: boolean | undefined
}

export const digestOfCall = (tool: string, args: unknown): CallDigest => {
  let hasRemarks = false
  const text = canonicalText(args, (keys) => {
    const rest = withoutRemarks(keys)
    hasRemarks ||= rest.length < keys.length
    return rest
  })
  return {
    call: digest(`${tool} ${text}`),
    shape: /\d/.test(text) ? digest(`${tool} ${text.replace(/\d+/g, "0")}`) : undefined,
    wording: hasRemarks ? digestOf(args) : undefined,
    isBare: /^(\[false,)?[[\]{}"]*$/.test(text)
  }
}

export interface ResultDigest {
  readonly digest: string
  /** For an error, its digest apart from the numbers in its message. */
  readonly error?: string | undefined
  /** For a text of several lines, a checksum of each of the first ones. */
  readonly lines?: ReadonlyArray<number> | undefined
}

/** An error is named at the start of a result, or on one of its last lines. */
const ERROR_SEARCH_LENGTH = 400
const errorWords = new RegExp(
  [
    // Not a lone verdict such as "invalid", or a label with nothing under it, such as `failed: 0` or `"error": null`.
    String.raw`(^|[\n"]|: )[ [<]{0,4}(\w*(error|exception)|fatal|traceback|(failed|invalid)(?!"(?!:)))\b(?!"? ?[:=] ?((null|undefined|none|false|0)("|$|[\n,}])|""|\[\]|\{\}))`,
    // What a service says when it refuses, at the very start
    String.raw`^.{0,30}(\d\d\d (unauthori[sz]ed|forbidden)|access denied|rate limit (exceeded|reached)|too many requests|server error|an error occurred|failed with)`,
    String.raw`"errors":\[[{"]|"message".*"(ok|success)":false`,
    String.raw`"is_?error":true|permission denied|command not found|no such file`,
    String.raw`(exit|return)[ _]?code[ =:"]{1,3}[1-9]`
  ].join("|"),
  "i"
)

/** Numbers that tell two errors apart: a field's own value, such as a record's id, and a measure of progress. */
const numbersInError = /(?<kept>":"?[\w.-]+"?[,}]|\d{1,9}(\.\d{1,9})? ?(%|pass(ed|ing)|fail(ed|ing)|errors|done))|\d+/g

const MIN_LINES = 5
const MAX_LINES = 200

export const digestOfResult = (value: unknown, failed = false): ResultDigest => {
  const exact = canonicalText(value)
  const text = exact.replace(volatileParts, "~$<kept>")
  const isError =
    failed ||
    types.isNativeError(value) ||
    errorWords.test(`${text.slice(0, ERROR_SEARCH_LENGTH)}\n${text.slice(-ERROR_SEARCH_LENGTH)}`)
  // The times stay in, since they may be all that tells one page of a log from the next.
  const lines = exact.split(/\n|","/, MAX_LINES)
  return {
    digest: digest(`${failed} ${text}`),
    error: isError ? digest(text.replace(numbersInError, "0$<kept>")) : undefined,
    lines: lines.length >= MIN_LINES ? lines.map((line) => crc32(line)) : undefined
  }
}
