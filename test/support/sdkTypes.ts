/** Reads names out of an installed SDK's declaration files. Generated declarations are regular enough for patterns. */
import { readFileSync } from "node:fs"
import { resolve } from "node:path"

export const declarationsIn = (...files) => {
  const text = files
    .map((file) => readFileSync(resolve(import.meta.dirname, "../../node_modules", file), "utf8"))
    .join("\n")
    .replace(/^ *\/\*\*[^]*?\*\/\n/gm, "")

  /** The fields of an interface or a schema, or the members of a union. The one that is least deep in namespaces wins. */
  const find = (path) => {
    const [name, namespace] = path.replace("$", "\\$").split(".").toReversed()
    const scope = text.slice(Math.max(0, text.indexOf(`namespace ${namespace} {`)))
    const start = `^( *)(?:export )?(?:declare )?`
    const opening = `(?:interface ${name}\\b[^{]*|type ${name}(?:<.*>)? = |const ${name}: .*)`
    const [found] = [
      ...scope.matchAll(new RegExp(`${start}${opening}\\{$([^]*?)^\\1\\}`, "gm")),
      ...scope.matchAll(new RegExp(`${start}type ${name} = ()([^{][^;]*);`, "gm"))
    ].toSorted((a, b) => a[1].length - b[1].length)
    if (!found) throw new Error(`${files[0]} no longer declares ${path}.`)
    return { indent: /^( +)['"]?[\w$-]+['"]?\??:/m.exec(found[2])?.[1], body: found[2], union: found[3] }
  }

  const membersOf = (union) => union.split("|").map((member) => member.trim())

  const fieldsOf = (name) => {
    const { indent, body, union } = find(name)
    if (union) return [...new Set(membersOf(union).flatMap(fieldsOf))]
    return [...body.matchAll(new RegExp(`^${indent}['"]?([\\w$-]+)['"]?\\??:`, "gm"))].map((match) => match[1])
  }

  /** The values that `type` has in the members of a union. */
  const typesOf = (name) => {
    const { indent, body, union } = find(name)
    if (union) return [...new Set(membersOf(union).flatMap(typesOf))]
    const values = new RegExp(`^${indent}type\\??: (.*)`, "m").exec(body)?.[1] ?? ""
    return [...values.matchAll(/['"]([^'"]+)['"]/g)].map((match) => match[1])
  }

  return { fieldsOf, typesOf }
}
