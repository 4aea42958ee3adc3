/** How statements open, as patterns for an outline. They are strict, since English must not fit them. */

import { alias, end, name, oneOf, part, r, table, tables, word } from "./outline.ts"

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
export const distinct = oneOf(
  `DROP ${droppable}${tables}${options}${end}`,
  `DROP ${word("USER|TYPE|DOMAIN|EXTENSION")}${tables}CASCADE ${end}`,
  `TRUNCATE TABLE ${tables}${options}${end}`,
  `TRUNCATE ${tables}${word("CASCADE|RESTART IDENTITY")}${options}${end}`,
  r`DELETE ${top}${modifiers}(?:\* )?FROM ${table}${alias}(?:USING ${table}${alias})?${afterTable}`,
  r`DELETE ([^ ]+ )(?:\. \* )?FROM (?:\1|${table}(?:AS )?\1)${afterTable}`,
  r`UPDATE ${top}${modifiers}${table}(?:(?:AS )?${part})?SET (?:${name}(?:\+?= |\[ |<name> = )|\( ${name}[,)] )`,
  r`UPDATE ${table}${alias}(?:, ${table}${alias}SET ${name}= |${word("LEFT|INNER|CROSS")}?JOIN .* SET ${name}= )`,
  `ALTER TABLE ${tables}(?:ON CLUSTER [^ ]+ )?${word("DROP|DELETE WHERE|UPDATE|TRUNCATE|ADD|ALTER|RENAME|MODIFY|CLEAR")}`,
  r`CREATE OR REPLACE (?:TRANSIENT )?TABLE ${table}${word(r`AS|LIKE|CLONE|\(`)}`,
  `CREATE OR REPLACE ${word("SCHEMA|DATABASE")}${table}${word("CLONE|;")}`,
  r`${word("INSERT|REPLACE|MERGE")}${modifiers}${word("INTO|OVERWRITE|TABLE")}{1,3}${table}${alias}` +
    word(r`VALUES|SELECT|SET|USING|\(`),
  r`WITH (?:RECURSIVE )?${part}(?:\( [^()]*\) )?AS (?:NOT )?(?:MATERIALIZED )?\( `,
  r`EXEC(?:UTE)? ${oneOf(r`\( `, "(?:IMMEDIATE )?<string> ", r`(?:${part}(?:\. ){1,2})*(?:SP_|<name> )`)}`,
  `DO (?:LANGUAGE ${part})?<string> `,
  `PREPARE ${part}FROM <string> `
)

/** Forms that are also short English orders, as "truncate titles" is. */
export const terse = oneOf(`TRUNCATE ${tables}${options}${end}`, `DELETE FROM ${table}${part}${afterTable}`)

/** Also a statement of JavaScript and C++, so it counts only in capitals. */
export const shouted = oneOf(
  `DELETE ${top}${table}${afterTable}`,
  `DROP ${word("STAGE|VOLUME|CATALOG")}${tables}${end}`
)

/** Forms that do no harm, but show that a script has begun. */
export const harmless = oneOf(
  r`(?:\( )*SELECT ${word("DISTINCT|ALL|TOP <number>")}?` +
    oneOf(
      word(r`\*|\(|-|<number>|<string>|<parameter>|CASE WHEN|NULL`),
      r`${name}${oneOf(end, r`[^\p{L},] `, r`, ${name}(?:[,(] |AS |FROM )`, r`\|\| `, "AS ", `FROM ${table}${alias}${oneOf(afterTable, "GROUP BY ", ", ")}`)}`
    ),
  `${word("BEGIN|START|COMMIT|ROLLBACK|VACUUM")}${word("TRAN|TRANSACTION|WORK|IMMEDIATE|EXCLUSIVE")}?; `,
  `${word("USE|SAVEPOINT|VACUUM|ANALYZE|DESCRIBE")}${name}${end}`,
  `${word("GRANT|REVOKE")}${word("ALL|SELECT|INSERT|UPDATE|DELETE|USAGE")}${word("PRIVILEGES|ON|,")}`,
  `SET ${word("SESSION|GLOBAL|LOCAL")}?(?:${name}${word("=|:=|ON|OFF")}|${word("SEARCH_PATH|NAMES|ROLE|TRANSACTION")})`,
  r`${word("PRAGMA|CALL")}${name}[=(;] `,
  `DECLARE (?:<parameter> |${part}${part}${word(r`;|:=|\(|DEFAULT`)})`,
  r`CREATE (?:OR REPLACE )?(?:[A-Z]+ )?${word("TABLE|VIEW|INDEX|SCHEMA|DATABASE|FUNCTION|PROCEDURE|TRIGGER")}` +
    r`(?:IF NOT EXISTS )?${name}${word(r`AS|ON|LIKE|BEFORE|AFTER|\(|;`)}`,
  `DROP ${word("VIEW|INDEX|FUNCTION|TRIGGER|SEQUENCE|TEMPORARY TABLE")}${tables}${options}${end}`,
  `ALTER DATABASE ${name}SET `,
  `${word("SHOW|LOCK")}${word("TABLES?|DATABASES")}(?:[^; ]+ ){0,3}; (?!; )`,
  r`COPY ${name}(?:\( |FROM <string> |FROM STDIN )`
)

/** What can stand before a statement. */
export const wrapper = oneOf(
  `BEGIN ${word("TRY|TRAN|TRANSACTION")}?`,
  r`EXPLAIN (?:ANALY[SZ]E (?:VERBOSE )?|\( [^()]*\) )`,
  r`IF (?:NOT )?(?:EXISTS \( |${part}\( |<number> |<parameter> )(?:[^; ]+ )*?`,
  "; "
)
