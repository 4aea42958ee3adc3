/**
 * Tells SQL from English that starts with the same words. The first tokens are written out as an outline, with a space
 * after each, and must fit one of the strict forms here.
 */

import { reserved } from "./keywords.ts"
import type { Reading } from "./readings.ts"

export const outlineTokens = 96

const r = String.raw
const oneOf = (...forms: Array<string>): string => `(?:${forms.join("|")})`
const word = (choices: string): string => `(?:(?:${choices}) )`

const english = "THE|MY|YOUR|OUR|THEIR|HIS|HER|ITS|THIS|THAT|THESE|THOSE|IT|THEM|HERE|THERE|BOTH|ALL|EACH|ANY|AN"
const bareName = r`(?!${word(`${[...reserved].join("|")}|${english}`)})[\p{L}_#][^ ]* `
const part = oneOf("<name> ", "<parameter> ", r`\[ [^ ]+ \] `, bareName)
const name = r`(?:${part}(?:(?:\. ){1,2}${part})*)`
const table = r`(?:(?:ONLY )?(?:${name}|<string> )(?:\* )?)`
const tables = `(?:IF EXISTS )?${table}(?:, ${table})*`
const alias = r`(?:AS ${part}|[A-Z]\d? )?`
const end = word(r`;|<flaw>|END|SELECT|COMMIT|DROP TABLE|DELETE FROM|\\`)
const options = `${word(
  r`CASCADE|RESTRICT|CONSTRAINTS|PURGE|SYNC|NO DELAY|IMMEDIATE|FORCE|(?:WITH )?\( FORCE \)|ON CLUSTER [^ ]+|` +
    "(?:RESTART|CONTINUE) IDENTITY|(?:DROP|REUSE) STORAGE|(?:INCLUDING|AND) (?:CONTENTS|DATAFILES)"
)}*`
const top = r`(?:TOP \( <number> \) (?:PERCENT )?)?`
const modifiers = `${word("LOW_PRIORITY|QUICK|IGNORE|OR [A-Z]+")}{0,3}`
const droppable = word(
  "(?:(?:FOREIGN|EXTERNAL|PLUGGABLE) )?(?:TABLE|DATABASE)|SCHEMA|KEYSPACE|TABLESPACE|MATERIALIZED VIEW|OWNED BY"
)
const afterTable = oneOf(end, word("WHERE|RETURNING|OUTPUT|ORDER BY|LIMIT|(?:LEFT |INNER |CROSS )?JOIN"))

/** Forms that hardly occur in English. */
const distinct = oneOf(
  `DROP ${droppable}${tables}${options}${end}`,
  `DROP ${word("USER|TYPE|DOMAIN|EXTENSION")}${tables}CASCADE ${end}`,
  `TRUNCATE TABLE ${tables}${options}${end}`,
  `TRUNCATE ${tables}${word("CASCADE|RESTART IDENTITY")}${options}${end}`,
  r`DELETE ${top}${modifiers}(?:\* )?FROM ${table}${alias}(?:USING ${table}${alias})?${afterTable}`,
  r`DELETE ([^ ]+ )(?:\. \* )?FROM (?:\1|${table}(?:AS )?\1)${afterTable}`,
  r`UPDATE ${top}${modifiers}${table}(?:(?:AS )?${part})?SET (?:${name}\+?= |\( ${name}[,)] )`,
  r`UPDATE ${table}${alias}(?:, ${table}${alias}SET ${name}= |${word("LEFT|INNER|CROSS")}?JOIN .* SET ${name}= )`,
  `ALTER TABLE ${tables}(?:ON CLUSTER [^ ]+ )?${word("DROP|DELETE WHERE|UPDATE|TRUNCATE|ADD|ALTER|RENAME|MODIFY|CLEAR")}`,
  r`CREATE OR REPLACE (?:TRANSIENT )?${word("TABLE|SCHEMA|DATABASE")}${table}${word(r`AS|LIKE|CLONE|\(|;`)}`,
  r`${word("INSERT|REPLACE|MERGE")}${modifiers}${word("INTO|OVERWRITE|TABLE")}{1,3}${table}${alias}` +
    word(r`VALUES|SELECT|SET|USING|\(`),
  r`WITH (?:RECURSIVE )?${part}(?:\( [^()]*\) )?AS (?:NOT )?(?:MATERIALIZED )?\( `,
  r`EXEC(?:UTE)? ${oneOf(r`\( `, "(?:IMMEDIATE )?<string> ", r`(?:${part}(?:\. ){1,2})*(?:SP_|<name> )`)}`,
  `DO (?:LANGUAGE ${part})?<string> `,
  `PREPARE ${part}FROM <string> `
)

/** Forms that are also short English orders, as "truncate titles" is. */
const terse = oneOf(`TRUNCATE ${tables}${options}${end}`, `DELETE FROM ${table}${part}${afterTable}`)

/** Also a statement of JavaScript and C++, so it counts only in capitals. */
const shouted = oneOf(`DELETE ${top}${table}${afterTable}`, `DROP ${word("STAGE|VOLUME|CATALOG")}${tables}${end}`)

/** Forms that do no harm, but show that a script has begun. */
const harmless = oneOf(
  r`(?:\( )*SELECT ${word("DISTINCT|ALL|TOP <number>")}?` +
    oneOf(
      word(r`\*|\(|-|<number>|<string>|<parameter>|CASE WHEN|NULL`),
      r`${name}${oneOf(end, r`[^\p{L}] `, r`\|\| `, "AS ", `FROM ${table}${alias}${oneOf(afterTable, "GROUP BY ", ", ")}`)}`
    ),
  `${word("BEGIN|START|COMMIT|ROLLBACK|VACUUM")}${word("TRAN|TRANSACTION|WORK|IMMEDIATE|EXCLUSIVE")}?; `,
  `${word("USE|SAVEPOINT")}${name}${end}`,
  `SET ${word("SESSION|GLOBAL|LOCAL")}?(?:${name}${word("=|:=|ON|OFF")}|${word("SEARCH_PATH|NAMES|ROLE|TRANSACTION")})`,
  r`${word("PRAGMA|CALL")}${name}[=(;] `,
  `DECLARE (?:<parameter> |${part}${part}${word(r`;|:=|\(|DEFAULT`)})`,
  r`CREATE (?:OR REPLACE )?(?:[A-Z]+ )?${word("TABLE|VIEW|INDEX|SCHEMA|DATABASE|FUNCTION|PROCEDURE|TRIGGER")}` +
    r`(?:IF NOT EXISTS )?${name}${word(r`AS|ON|LIKE|BEFORE|AFTER|\(|;`)}`,
  `DROP ${word("VIEW|INDEX|FUNCTION|TRIGGER|SEQUENCE|TEMPORARY TABLE")}${tables}${options}${end}`,
  `ALTER DATABASE ${name}SET `,
  `${word("SHOW|LOCK")}${word("TABLES?|DATABASES")}[^;]{0,40}; (?!; )`,
  r`COPY ${name}(?:\( |FROM <string> |FROM STDIN )`
)

const wrapper = oneOf(
  `BEGIN ${word("TRY|TRAN|TRANSACTION")}?`,
  r`EXPLAIN (?:ANALY[SZ]E (?:VERBOSE )?|\( [^()]*\) )`,
  r`IF (?:NOT )?(?:${part}\( |<number> |<parameter> )[^;]*?`,
  "; "
)

const opening = (...forms: Array<string>): RegExp => new RegExp(`^${wrapper}{0,2}${oneOf(...forms)}`, "u")
const grammars = {
  plain: opening(distinct),
  punctuated: opening(distinct, terse),
  capitals: opening(distinct, terse, shouted)
}
const harmlessGrammar = opening(harmless)

const outlineOf = (reading: Reading): string => {
  const tokens = reading.slice(0, outlineTokens)
  return `${tokens.map(({ kind, syntax }) => syntax.slice(0, 64) || `<${kind}>`).join(" ")} ; `
}

/** Whether the tokens open with a statement that writes. `punctuated` says that what is around them looks like SQL. */
export const opensWithWrite = (reading: Reading, punctuated: boolean): boolean => {
  const inCapitals = reading[0]?.value === reading[0]?.syntax
  return grammars[inCapitals ? "capitals" : punctuated ? "punctuated" : "plain"].test(outlineOf(reading))
}

export const opensWithHarmlessStatement = (reading: Reading): boolean => harmlessGrammar.test(outlineOf(reading))
