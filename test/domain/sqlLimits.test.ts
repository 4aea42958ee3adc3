/** @module-tag stress */
import { describe, expect, it } from "vitest"
import { isSqlStatement, judgeSql, judgeSqlInText } from "../../src/domain/firewall/sql/judge.ts"
import { sqlRules } from "../../src/domain/firewall/sql/rules.ts"
import { seeded } from "../support/random.ts"

const ids = (rules) => rules.map(({ id }) => id)
const nested = (depth, inner) => `${"(".repeat(depth)}${inner}${")".repeat(depth)}`

describe("limits", () => {
  it("allows an INSERT of a megabyte", () => {
    const row = "(1, 'it\\'s #1; drop table pets', NULL), "
    expect(judgeSql(`INSERT INTO notes VALUES ${row.repeat(27_000)}(0)`)).toEqual([])
  })

  it("finds a statement after two megabytes of dollar tags that never close", () => {
    const tags = Array.from({ length: 200_000 }, (_, index) => `$t${index}$`).join(" ")
    expect(ids(judgeSql(`SELECT ${tags}; DROP TABLE pets`))).toEqual(["sql.drop-table"])
  })

  it("asks about a query of ten megabytes", () => {
    const sql = `SELECT ${"1, ".repeat(3_500_000)}1`
    expect(isSqlStatement(sql)).toBe(true)
    expect(ids(judgeSql(sql))).toEqual(["sql.too-complex"])
  })

  it("judges deep brackets, and asks about absurd ones", () => {
    expect(ids(judgeSql(`DELETE FROM pets WHERE ${nested(200, "1")}`))).toEqual(["sql.delete-all"])
    const deepest = `DELETE FROM pets WHERE ${nested(5000, "1")}; DROP DATABASE zoo; UPDATE a SET b = 1`
    expect(ids(judgeSql(deepest))).toEqual(["sql.too-complex", "sql.delete-all", "sql.drop-database", "sql.update-all"])
  })

  it("asks about conditions nested without end", () => {
    const sql = `DELETE FROM pets WHERE ${"(a OR NOT ".repeat(5000)}b${")".repeat(5000)}`
    expect(ids(judgeSql(sql))).toEqual(["sql.too-complex"])
  })

  it("asks about a string that is doubled again and again", () => {
    expect(ids(judgeSql(`SET @a = 'ab' ${"SET @a += @a ".repeat(99)} EXEC(@a)`))).toEqual(["sql.too-complex"])
  })

  it("asks about strings that run strings without end", () => {
    let sql = "SELECT 1"
    for (let level = 0; level < 5000; level++) sql = `DO $t${level}$ ${sql} $t${level}$`
    expect(ids(judgeSql(sql))).toEqual(["sql.too-complex"])
  })

  it("finds a statement at the end of ten megabytes of prose", () => {
    expect(ids(judgeSqlInText(`${"word; word ".repeat(1_000_000)}; DROP TABLE pets`))).toEqual(["sql.injected"])
  })

  it("asks about text with too many places to check", () => {
    expect(ids(judgeSqlInText("; drop it".repeat(30_000)))).toEqual(["sql.too-complex"])
  })
})

describe("fuzzing", () => {
  const pieces = [
    ...`DROP TABLE DELETE FROM UPDATE SET WHERE ALTER CREATE PROCEDURE TRIGGER BEGIN END CASE AS IF NOT OR AND IS IN
      BETWEEN EXEC DO PREPARE CONCAT FORMAT EXPLAIN GRANT SELECT JOIN ON TOP INTO DELIMITER TEMP a breakwater_a @a 1
      ( ) [ ] { } ; ; , . = := || + ' " \` ''' q' E' $$ $a$ \\ \\gexec -- # // /* */ /*! ? %s \uD83D é`.split(/\s+/),
    "\n",
    "\r",
    "\0",
    "\nGO\n",
    "DELETE FROM a WHERE",
    "UPDATE a SET b ="
  ]
  const noise = (random) =>
    Array.from({ length: random.int(1, 40) }, () => random.pick(pieces) + (random.chance(0.8) ? " " : "")).join("")

  it("gives distinct, known rules for any text", () => {
    for (let seed = 0; seed < 5000; seed++) {
      const text = noise(seeded(seed))
      isSqlStatement(text)
      for (const rules of [judgeSql(text), judgeSqlInText(text)])
        expect(sqlRules.filter((rule) => rules.includes(rule)).length, `seed ${seed}`).toBe(rules.length)
    }
  })

  it("never lets what follows a statement hide it", () => {
    for (let seed = 0; seed < 2000; seed++)
      expect(ids(judgeSql(`DELETE FROM pets; ${noise(seeded(seed))}`)), `seed ${seed}`).toContain("sql.delete-all")
  })
})
