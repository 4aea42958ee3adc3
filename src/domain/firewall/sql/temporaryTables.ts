import { wordSet } from "../../util/wordSet.ts"
import type { BuiltInRule } from "../builtIn.ts"
import { rules } from "./rules.ts"
import type { Script } from "./script.ts"
import { tableAfter, tableList } from "./tables.ts"

const tableRules = new Set<BuiltInRule>([
  rules.dropTable,
  rules.dropColumn,
  rules.truncate,
  rules.deleteAll,
  rules.updateAll
])
const temporary = wordSet("TEMP TEMPORARY VOLATILE")

/** The temporary tables that a script has created so far. They shadow permanent tables of the same name. */
export class TemporaryTables {
  readonly #script: Script
  readonly #names = new Set<string>()

  constructor(script: Script) {
    this.#script = script
  }

  visit(at: number): void {
    const script = this.#script
    if (!script.is(at, "TABLE")) return
    const drops = script.is(at - 1, "DROP") || script.is(at - 2, "DROP")
    if (drops) for (const name of this.#namesAfter(at)) this.#names.delete(name)
    else if (temporary.has(script.syntax(at - 1))) this.#names.add(this.#nameAt(tableAfter(script, at)))
  }

  /** Whether the statement at `verb` affects only these temporary tables, so that the rule does not apply. */
  exempts(rule: BuiltInRule, verb: number): boolean {
    const targets = this.#names.size === 0 || !tableRules.has(rule) ? [] : this.#namesAfter(verb)
    return targets.length > 0 && targets.every((name) => this.#names.has(name))
  }

  #namesAfter(word: number): Array<string> {
    return tableList(this.#script, tableAfter(this.#script, word)).map((at) => this.#nameAt(at))
  }

  #nameAt(from: number): string {
    return this.#script.normalized({ from, to: this.#script.afterName(from) })
  }
}
