/**
 * Finds secrets by their names and shapes. Masking must not hide what a call would do, so commands and paths stay
 * visible.
 */
import type { Json } from "effect/Schema"

export const MASK = "[masked]"

const KEY_PURPOSE =
  "api|access|private|secret|signing|account|(?:en|de)?crypt(?:ion|o)?|cipher|aes|hmac|jwt|master|licen[cs]e|auth|admin|subscription"

const WORD = String.raw`(?:pass(?:word|wd|phrase)|[_-]pass|pwd|secret|token|credential|authorization|cookie|(?:${KEY_PURPOSE})[_-]?key)s?(?:[_-]?(?:base|confirm(?:ation)?|hash|value))?`

const secretName = new RegExp(`${WORD}$`, "i")
/** A variable such as `STRIPE_KEY` is a secret, unless it is the kind of key that says which record a call is about. */
const VARIABLE = String.raw`[A-Z\d](?<!PUBLIC|PRIMARY|FOREIGN|SORT|PARTITION|RANGE|ROW|CACHE|REDIS|OBJECT|FILE|S3|ISSUE|PROJECT|ROUTING|IDEMPOTENCY)_(?:KEYS?|SALT|PEPPER|PAT)(?:_(?:V?\d{1,3}|B(?:ASE)?64|HEX|OLD|NEW))?`

const secretVariable = new RegExp(`${VARIABLE}$`)
const shortSecretName = /[a-z]Pass$|(?:^|[_-])(?:pass|auth|pin|cvv|cvc)$/

const isPath = (value: string): boolean => /^(?:[~.]{0,2}\/[a-z._/*-]*|[~.*]+)$/.test(value)

const mayRun = (value: string): boolean => /\$[({]|`|[;|&\n][ \t]*[\w/.~-]+[ \t]+\S| --?[a-z]| [/~]/i.test(value)

/** Whether everything under this name is secret. A count of tokens, and a cryptocurrency token's name or address, are not. */
export const namesSecret = (name: string, value: Json | undefined): boolean => {
  if (name.length > 200) return false
  if (shortSecretName.test(name) || secretVariable.test(name)) return typeof value !== "object"
  if (!/tokens?$/i.test(name) || typeof value === "object") return secretName.test(name)
  return typeof value === "string" && value.length >= 8 && !/^0x[\da-f]{40}$/i.test(value)
}

export const mayMask = (value: string): boolean => !isPath(value) && !mayRun(value)

const BARE = String.raw`[^\s"'\x60$;|&<>(){},\\][^\s"'\x60;|&<>(){},\\]{0,4096}`
const VALUE = String.raw`('[^'\n]{1,4096}'|"[^"\n]{1,4096}"|${BARE})`
const SCHEME = "(?:Bearer|Basic|Token|Digest)"

/** In each, the first group stays, and the second is the secret. */
const patterns: ReadonlyArray<RegExp> = [
  /(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----)((?:(?:\r?\n|\\n)[A-Za-z\d+/=]{1,80})+)(?=(?:\r?\n|\\n)-----END)/g,
  new RegExp(String.raw`(\bBearer |authorization["']?: ?["']?${SCHEME} )([\w.~+/=-]{8,})`, "gi"),
  /(["']Cookie: ?)([\w.-]{1,100}=[\w.%+/=; -]{0,8192})(?=["'])/gi,
  /(hooks\.slack\.com\/services\/)([\w/]+)/g,
  /\b(sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza)(?=[\w-]{0,100}?(?:[A-Z\d]|[a-z]{20}))([\w-]{12,})/g,
  /\b(npm_|hf_|bw_[\da-f]{8}_)([A-Za-z\d]{30,})/g,
  /\b(A[KS]IA)([A-Z\d]{16})\b/g,
  /(?<![\w-])(eyJ)([\w-]{6,}\.[\w-]{6,}\.[\w-]*)/g,
  new RegExp(String.raw`(${WORD}(?:=| = |: ?|\\?["'] ?: ?))(?!["']?${SCHEME} |\[masked\])${VALUE}`, "gi"),
  new RegExp(String.raw`(${VARIABLE}(?:=| = |: ?|\\?["'] ?: ?))(?!\[masked\])${VALUE}`, "g"),
  new RegExp(String.raw`(--[\w-]{0,30}${WORD} )(?!-)${VALUE}`, "gi"),
  new RegExp(String.raw`(\b(?:PASSWORD|IDENTIFIED BY) )(?=['"])${VALUE}`, "gi"),
  new RegExp(String.raw`(\b(?:mysql\w{0,8}|mariadb) [^\n;|&]{0,200}?(?<= )-p|\bsshpass -p ?)${VALUE}`, "g"),
  new RegExp(String.raw`(\bcurl [^\n;|&]{0,200}?(?<= )(?:-u|--user) ["']?[\w.@-]{1,100}:)(${BARE})`, "g")
]

/** Returns a test of whether the quote at a position opens a string. Positions must be given in increasing order. */
const quotesIn = (text: string) => {
  const counts: Record<string, number> = { '"': 0, "'": 0 }
  let read = 0
  return (place: number): boolean => {
    for (; read < place; read++) if (text.charAt(read) in counts) counts[text[read]!]!++
    return counts[text[place]!]! % 2 === 0
  }
}

/** A port and a query, as in `:8080?to=ann@`, are no password. */
const URL_PASSWORD = /(?<=:\/\/[^\s/:@]{0,200}:)(?!\d{1,5}\?\w+=)[^\s/`'"]{1,200}(?=@)/g

/** A shell would run the text between two separators, so that part of a password stays visible if it could be a command. */
const maskUrlPassword = (password: string): string => {
  if (/\$[({]/.test(password)) return password
  const between = password.split(/[;|&]+/).slice(1, -1)
  const commands = between.filter((part) => /^[a-z-]{2,}$|[$<>(){\\]/i.test(part))
  return commands.length > 0 ? [MASK, ...commands, MASK].join(/[;|&]/.exec(password)![0]) : MASK
}

export const maskSecretsIn = (given: string): string =>
  patterns.reduce(
    (text, pattern) => {
      const opensAt = quotesIn(text)
      return text.replace(pattern, (whole, kept: string, secret: string, place: number) => {
        const isQuoted = /^["']/.test(secret)
        const value = isQuoted ? secret.slice(1, -1) : secret
        const isOneValue = !isQuoted || !/[\s,]/.test(value) || opensAt(place + kept.length)
        return isOneValue && mayMask(value) ? kept + MASK : whole
      })
    },
    given.replace(URL_PASSWORD, maskUrlPassword)
  )
