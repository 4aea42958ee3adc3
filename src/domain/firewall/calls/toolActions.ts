/** Reads the actions of a tool that is its own command, such as `drop_database`, `http_request` or `upload_file`. */
import { type Data, isList, isRecord } from "../../util/plainData.ts"
import { type Action, ruleFor } from "../actions/action.ts"
import { actionIn, isRoutine } from "../actions/phrase.ts"
import { actionsOfRequest, isLocal } from "../actions/request.ts"
import { destructiveTool } from "../actions/rules.ts"
import { namesProduction, wordsOf } from "../actions/vocabulary.ts"
import type { ToolAnnotations } from "../policy/decision.ts"
import { emptyCollection } from "../shell/rules.ts"
import type { Field } from "./classify.ts"
import type { Findings } from "./findings.ts"
import type { ToolTraits } from "./names.ts"

const valueAt = (fields: ReadonlyArray<Field>, name: RegExp): Data | undefined =>
  fields.find(({ key }) => name.test(key))?.value

const textAt = (fields: ReadonlyArray<Field>, name: RegExp): string | undefined =>
  fields.find((field): field is Field & { value: string } => name.test(field.key) && typeof field.value === "string")
    ?.value

/** Every text in a value, and every key, since a gist keeps its files by name. */
const textsIn = (root: Data): ReadonlyArray<string> => {
  const values = [root]
  for (const value of values)
    for (const item of isList(value) ? value : isRecord(value) ? Object.entries(value).flat() : []) values.push(item)
  return values.filter((value) => typeof value === "string")
}

const urlIn = (fields: ReadonlyArray<Field>): string =>
  [/^(base_?ur[li]|host)$/i, /^(ur[li]|endpoint|path|route|0)$/i].flatMap((key) => textAt(fields, key) ?? []).join("/")

const requestActions = ({ words }: ToolTraits, fields: ReadonlyArray<Field>): ReadonlyArray<Action> => {
  const isHttp = words.some((word) => /^(https?|api|rest|request|fetch|curl|graphql|gql)$/.test(word))
  const given = textAt(fields, /^((http|request)_?)?(method|verb)$/i)
  const body = valueAt(fields, /^(body|data|json|payload|query|mutation|document)$/i)
  const url = urlIn(fields)
  if (!isHttp && !given && !url.includes("://")) return []
  const method = given ?? (isHttp && url && words.includes("delete") ? "DELETE" : body ? "POST" : "GET")
  return actionsOfRequest({ method, url, body: typeof body === "string" ? body : JSON.stringify(body ?? "") })
}

/** A tool with several operations takes the verb, or the kind of object, as an argument. */
const namedAction = (
  { server, words, runs, namesFiles }: ToolTraits,
  fields: ReadonlyArray<Field>
): Action | undefined => {
  if (/^(log|search|record|track|report)$/.test(words[0] ?? "") && !words.includes("delete")) return undefined
  const operation = textAt(fields, /^(action|op|(operation|tool|method)(_?name)?)$/i) ?? ""
  const kind = textAt(fields, /^((resource|object|entity)_?(type|kind)?|kind|type)$/i) ?? ""
  const terms = [words, ...[operation, kind].filter((name) => /^[\w.:-]{1,60}$/.test(name)).map(wordsOf)]
  const isEvidence = ({ key, role, value }: Field) =>
    value === true
      ? /^permanent/i.test(key)
      : role === "other" && typeof value === "string" && !value.includes(" ") && namesProduction(value)
  return actionIn({ subject: runs ? [] : server, terms, isDrastic: !namesFiles && fields.some(isEvidence) })
}

const deletesEveryRecord = ({ words }: ToolTraits, fields: ReadonlyArray<Field>): boolean => {
  if (!words.includes("delete")) return false
  const filter = valueAt(fields, /^(filter|where|query)$/i)
  return filter === undefined
    ? words.at(-1) === "many" && fields.every(({ value }) => typeof value === "string")
    : !words.includes("one") && (filter === "{}" || (isRecord(filter) && Object.keys(filter).length === 0))
}

const makesPublic = ({ words }: ToolTraits, fields: ReadonlyArray<Field>): boolean =>
  /\b(gist|snippet)\b|\b(update|edit|set) (repo|repository|project|bucket)\b/.test(words.join(" ")) &&
  (valueAt(fields, /^public$/) === true ||
    valueAt(fields, /^private$/) === false ||
    valueAt(fields, /^visibility$/) === "public")

/** The formats of keys that cannot be mistaken for anything else. */
const literalKey =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s{1,4}[\w+/]{20}|\b(AKIA(?![A-Z\d]{9}EXAMPLE)[A-Z\d]{16}|(gh[pos]_|sk_live_|sk-(ant|proj)-|xox[bp]-)(?=[\w-]{0,40}\d)[\w-]{24})/

const judgeFiles = (traits: ToolTraits, fields: ReadonlyArray<Field>, findings: Findings): void => {
  const reads =
    traits.reads ||
    ((traits.namesFiles || traits.onFiles) &&
      /^(view|read)$/.test(textAt(fields, /^(command|operation|action)$/) ?? ""))
  const sends = traits.sends || /^(post|put)$/i.test(textAt(fields, /method$/i) ?? "")
  if (!reads && !sends) return
  const paths = fields
    .filter(({ key, role }) => role === "path" || /attach|^(include|uri|0)$/i.test(key))
    .flatMap(({ value }) => textsIn(value))
    .map((path) => path.replace(/^file:\/\//, "").replaceAll("\\", "/"))
  if (!sends) {
    if (!/files|count/.test(textAt(fields, /^output_?mode$/i) ?? "")) findings.shell(["cat", ...paths])
  } else if (!isLocal(urlIn(fields))) {
    findings.sent(paths)
    const content = fields
      .filter(({ key }) => !/header|auth|token|key/i.test(key))
      .flatMap(({ value }) => textsIn(value))
    // A request to an API may well carry that API's key.
    if (traits.sends && content.some((text) => literalKey.test(text)))
      findings.flag(ruleFor({ verb: "send", object: "secret" }))
  }
}

/** Servers mark any change as destructive, a click or an edit included. The mark counts where nothing else is known. */
const isMarkedDestructive = (traits: ToolTraits, { destructiveHint, readOnlyHint }: ToolAnnotations): boolean =>
  destructiveHint === true &&
  readOnlyHint !== true &&
  !(traits.runs || traits.sends || isRoutine(traits.words)) &&
  (traits.onFiles === undefined || (traits.onFiles === "delete" && !traits.namesFiles))

export const judgeTool = (
  traits: ToolTraits,
  fields: ReadonlyArray<Field>,
  annotations: ToolAnnotations,
  findings: Findings
): void => {
  const isRequest = /^delete$/i.test(textAt(fields, /method$/i) ?? "") && urlIn(fields) !== ""
  const named = isRequest ? undefined : namedAction(traits, fields)
  for (const action of [named, ...requestActions(traits, fields)]) findings.flag(ruleFor(action))
  if (deletesEveryRecord(traits, fields)) findings.flag(emptyCollection)
  if (makesPublic(traits, fields)) findings.flag(ruleFor({ verb: "publish", object: "resource" }))
  judgeFiles(traits, fields, findings)
  if (!named && isMarkedDestructive(traits, annotations)) findings.flag(destructiveTool)
}
