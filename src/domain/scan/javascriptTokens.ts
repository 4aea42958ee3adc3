/** A tokenizer for JavaScript, TypeScript and JSX. */

/** The closing delimiter of a comment, string or regex is optional in these patterns, so they never backtrack far. */
import { Cursor, endsOperand, type Token, Tokens } from "./tokens.ts"

const blank = /\s+|\/\/.*|^#!.*|\/\*[^]*?(?:\*\/|$)/y
const word = /(?:this\.#?|#)?[\p{ID_Start}_$][\p{ID_Continue}$]*/uy
const member = /\??\.\s*(#?[\p{ID_Start}_$][\p{ID_Continue}$]*)/uy
const string = /"([^"\\\n]*(?:\\[^][^"\\\n]*)*)"?|'([^'\\\n]*(?:\\[^][^'\\\n]*)*)'?/y
const templateText = /((?:[^`\\$]+|\\[^]|\$(?!\{))*)(`|\$\{)?/y
const regex = /\/(?:[^/\\[\n]+|\\.|\[(?:[^\]\\\n]+|\\.)*\]?)*\/?\w*/y
const number = /\d[\w.]*/y
const symbol = /\.\.\.|=>|\+\+|--|<<|[=!]==?|[<>+*%&|^-]=|(?:\?\?|\|\||&&)=?|[^]/y
/** A non-null `!`, and the `?.` of a call. */
const ignorable = /(?<!\s)!(?!=)|\?\.(?=[([])/y
const typeArguments = /(?<=[\w$])<(?:[\w\s$.,<>|"']|\[[\w\s,]{0,99}\]|\{[^{}()]{0,200}\}){1,200}?>(?=\()/y
/** Matches the start of a JSX tag, but not type parameters such as `<A, B>` or `<const A extends B>`. */
const tagStart = /<(?!const\s)([A-Za-z][\w.:-]*|(?=>))(?=\s*\/?>|\s+(?!extends\s)[\w{/])/y

const keywords =
  /^(await|case|const|delete|do|else|export|extends|function|in|instanceof|let|new|return|throw|typeof|var|void|yield)$/
const continuesStatement = /^(as|extends|from|implements|in|instanceof|satisfies)$/

type Mode = "block" | "template" | "tag" | "emptyTag" | "children"

export const javascriptTokens = (source: string): Tokens => {
  const cursor = new Cursor(source)
  const tokens = new Tokens()
  const modes: Array<Mode> = []
  // A cast or a lone type parameter looks like a JSX tag, but nothing closes it.
  const closedTags = new Set(Array.from(source.matchAll(/<\/([\w.:-]*)\s*>/g), (match) => match[1]))
  const add = (kind: Token["kind"], ...texts: Array<string>) =>
    texts.forEach((text) => tokens.add(kind, text, cursor.line))

  const readWord = (text: string) => {
    const { last } = tokens
    const startsLine = cursor.line > last.line && endsOperand(last) && /[{;]/.test(tokens.bracket)
    const declares = /^(const|let|var|export)$/.test(text) && !/^(export|\()$/.test(last.text)
    if (declares || (startsLine && !continuesStatement.test(text))) add("symbol", ";")
    add(keywords.test(text) ? "keyword" : "name", text)
  }

  /** Tokenizes a template literal as a concatenation: `"a" + (b) + "c"`. */
  const readTemplate = () => {
    const [, text = "", end] = cursor.take(templateText) ?? []
    add("string", `"${text}`)
    if (end !== "${") return
    add("symbol", "+", "(")
    modes.push("template")
  }

  const openTag = () => {
    const match = cursor.take(tagStart)
    if (match) modes.push(closedTags.has(match[1]) ? "tag" : "emptyTag")
    return match
  }

  const readSymbol = () => {
    const text = cursor.take(symbol)?.[0] ?? ""
    if (text === "`") return readTemplate()
    if (text === "{") modes.push("block")
    if (text !== "}" || modes.pop() !== "template") return add("symbol", text)
    add("symbol", ")", "+")
    readTemplate()
  }

  /** In JSX, only the text inside braces is code. */
  const readMarkup = (mode: Mode) => {
    if (cursor.take(/(?=[{}])/y)) return readSymbol()
    if (cursor.take(mode === "children" ? /<\/[^>]*>?/y : /\/>/y)) modes.pop()
    else if (mode === "children") return void (openTag() ?? cursor.take(/[^][^{}<]*/y))
    else if (cursor.take(/>/y)) modes.splice(-1, 1, ...(mode === "tag" ? (["children"] as const) : []))
    else void (cursor.take(blank) ?? cursor.take(/"[^"]*"?|'[^']*'?|=>|[^]/y))
  }

  const expectsOperand = () => {
    const { last } = tokens
    if (last.text === ")") return /^(if|while|for)$/.test(tokens.text(last.parent - 1))
    return !endsOperand(last) || last.text === "}" || last.text === "default"
  }

  while (!cursor.done) {
    const mode = modes.at(-1) ?? "block"
    let match
    if (mode !== "block" && mode !== "template") readMarkup(mode)
    else if (cursor.take(blank)) continue
    else if ((match = cursor.take(word))) readWord(match[0])
    else if ((match = cursor.take(member))) add("member", `.${match[1]}`)
    else if ((match = cursor.take(string))) add("string", `"${match[1] ?? match[2]}`)
    else if (cursor.take(number) || (expectsOperand() && (cursor.take(regex) || openTag()))) add("literal", "0")
    else if (expectsOperand() || !(cursor.take(ignorable) ?? cursor.take(typeArguments))) readSymbol()
  }
  return tokens.finish()
}
