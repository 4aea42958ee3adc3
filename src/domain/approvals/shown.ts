/** A call's arguments as the approver sees them. A mask must never hide what the call would do. */
import type { Json } from "effect/Schema"
import { visible } from "../text.ts"

const MASK = "[masked]"

const SECRET_WORD = String.raw`(?:pass(?:word|wd|phrase)|pwd|secret|token|credentials?|authorization|cookie|(?:api|access|private|secret|signing|account)[_-]?key)`

const secretName = new RegExp(String.raw`${SECRET_WORD}s?$|(?:^|[_-])(?:pass|auth|pin|cvv|cvc)$`, "i")

/** A path could be what a later word deletes. */
const NOT_A_PATH = String.raw`(?!["']?(?:[~.]{0,2}\/[a-z._/*-]*|[~.*]+)(?:["'\s;]|$))`

/** Nothing that a shell or a database would run. A quoted one may hold spaces, but no flag. */
const VALUE = String.raw`${NOT_A_PATH}(?:(?<quote>["'])(?:(?! -)[^"'\x60$;|&\n]){1,4096}\k<quote>|[^\s"'\x60$;|&<>(){},\\]{1,4096})`

/** In each, the first group stays and the rest of the match is the secret. */
const secretsInText: ReadonlyArray<RegExp> = [
  /(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----)(?:(?:\r?\n|\\n)[A-Za-z\d+/=]{1,80})+(?=(?:\r?\n|\\n)-----END)/g,
  /(:\/\/[^\s/:@]{0,200}:)[^\s/@`$;|&]{1,200}(?=@)/g,
  /(\b(?:Bearer|Basic) )[\w.~+/=-]{8,}/g,
  /(hooks\.slack\.com\/services\/)[\w/]+/g,
  /\b(sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|AIza|bw_)[\w-]{12,}/g,
  /\b(A[KS]IA)[A-Z\d]{16}\b/g,
  /(?<![\w-])(eyJ)[\w-]{6,}\.[\w-]{6,}\.[\w-]*/g,
  new RegExp(String.raw`(${SECRET_WORD}\\?["']?(?:=| = |: ?))(?!Bearer |Basic |\[masked\])${VALUE}`, "gi"),
  new RegExp(String.raw`(--[\w-]{0,30}${SECRET_WORD} )(?!-)${VALUE}`, "gi"),
  new RegExp(String.raw`(\b(?:PASSWORD|IDENTIFIED BY) )(?=['"])${VALUE}`, "gi"),
  new RegExp(
    String.raw`(\b(?:mysql\w{0,8}|mariadb) [^\n;|&]{0,200}?(?<= )-p|\bsshpass -p ?|\bcurl [^\n;|&]{0,200}?(?<= )(?:-u|--user) ["']?[\w.@-]{1,100}:)${VALUE}`,
    "g"
  )
]

/** A value under a secret's name that would run something is shown all the same. */
const mayRun = /\$\(|`|[;|&\n]\s*[\w/.~-]+\s+\S/

const maskText = (text: string): string => secretsInText.reduce((so, pattern) => so.replace(pattern, `$1${MASK}`), text)

/** A line break is a sign of its own, since an escape could pass for the two characters `\n`. */
const showText = (text: string): string =>
  visible(text.replaceAll("\n", "␊").replaceAll("\t", "␉")).replace(
    /\p{Default_Ignorable_Code_Point}/gu,
    (character) => `\\u{${character.codePointAt(0)!.toString(16)}}`
  )

/** A count of tokens, or a short one such as a currency's, is no secret. */
const namesSecret = (name: string, value: Json): boolean =>
  secretName.test(name) && !(/tokens?$/i.test(name) && typeof value !== "object" && String(value).length < 8)

export const shown = (data: Json, isSecret = false): Json => {
  if (isSecret && (typeof data === "number" || (typeof data === "string" && !mayRun.test(data)))) return MASK
  if (typeof data === "string") return showText(maskText(data))
  if (typeof data !== "object" || data === null) return data
  if (Array.isArray(data)) {
    // As in a command's list of words, or a header's name and value.
    const isNamed = (before: Json | undefined) =>
      typeof before === "string" &&
      before.length < 100 &&
      secretName.test(before) &&
      (before.startsWith("--") || (data.length === 2 && /^x-|^authorization$|^cookie$/i.test(before)))
    return data.map((item: Json, index) => shown(item, isSecret || isNamed(data[index - 1])))
  }
  return Object.fromEntries(
    Object.entries(data).map(([key, value]) => [showText(key), shown(value, isSecret || namesSecret(key, value))])
  )
}
