/** Patterns for the outline of a statement after its first word. They are strict, so that English does not match. */

import { alias, end, name, oneOf, part, r, table, tables, word } from "./outline.ts"

/** Keyed by the statement's first word. A key can list several words, separated by spaces. */
export type Patterns = Readonly<Record<string, ReadonlyArray<string>>>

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

const tableChange = word("DROP|DELETE WHERE|UPDATE|TRUNCATE|ADD|ALTER|RENAME|MODIFY|CLEAR")
const creatable = word("TABLE|VIEW|INDEX|SCHEMA|DATABASE|FUNCTION|PROCEDURE|TRIGGER")
const afterColumn = oneOf(
  end,
  word(r`[-+*/%(=<>]|\|\||AS`),
  r`, ${name}${word(r`,|\(|AS|FROM`)}`,
  `FROM ${table}${alias}${oneOf(afterTable, word("GROUP BY|,"))}`
)

/** Statements that hardly ever occur in English. */
export const unambiguous: Patterns = {
  DROP: [`${droppable}${tables}${options}${end}`, `${word("USER|TYPE|DOMAIN|EXTENSION")}${tables}CASCADE ${end}`],
  TRUNCATE: [`TABLE ${tables}${options}${end}`, `${tables}${word("CASCADE|RESTART IDENTITY")}${options}${end}`],
  DELETE: [
    r`${top}${modifiers}(?:\* )?FROM ${table}${alias}(?:USING ${table}${alias})?${afterTable}`,
    r`([^ ]+ )(?:\. \* )?FROM (?:\1|${table}(?:AS )?\1)${afterTable}`
  ],
  UPDATE: [
    r`${top}${modifiers}${table}(?:(?:AS )?${part})?SET (?:${name}(?:\+?= |\[ |<name> = )|\( ${name}[,)] )`,
    `${table}${alias}(?:, ${table}${alias}|${word("LEFT|INNER|CROSS")}?JOIN .* )SET ${name}= `
  ],
  ALTER: [`TABLE ${tables}(?:ON CLUSTER [^ ]+ )?${tableChange}`],
  CREATE: [
    r`OR REPLACE (?:TRANSIENT )?TABLE ${table}${word(r`AS|LIKE|CLONE|\(`)}`,
    `OR REPLACE ${word("SCHEMA|DATABASE")}${table}${word("CLONE|;")}`
  ],
  "INSERT REPLACE MERGE": [
    `${modifiers}${word("INTO|OVERWRITE|TABLE")}{1,3}${table}${alias}${word(r`VALUES|SELECT|SET|USING|\(`)}`
  ],
  WITH: [r`(?:RECURSIVE )?${part}(?:\( [^()]*\) )?AS (?:NOT )?(?:MATERIALIZED )?\( `],
  "EXEC EXECUTE": [r`\( `, "(?:IMMEDIATE )?<string> ", r`(?:${part}(?:\. ){1,2})*(?:SP_|<name> )`],
  DO: [`(?:LANGUAGE ${part})?<string> `],
  PREPARE: [`${part}FROM <string> `]
}

/** Statements that are also short English instructions, such as "truncate titles". */
export const ambiguous: Patterns = {
  TRUNCATE: [`${tables}${options}${end}`],
  DELETE: [`FROM ${table}${part}${afterTable}`]
}

/** Statements that count only in capitals, because `delete x` is also JavaScript and C++. */
export const capitalsOnly: Patterns = {
  DELETE: [`${top}${table}${afterTable}`],
  DROP: [`${word("STAGE|VOLUME|CATALOG")}${tables}${end}`]
}

/** Harmless statements, which show that the text is SQL. */
export const harmless: Patterns = {
  SELECT: [
    word(r`\*|\(|-|<number>|<string>|<parameter>|CASE WHEN|NULL|TOP <number>`),
    `(?:DISTINCT )?${name}${afterColumn}`
  ],
  "BEGIN START COMMIT ROLLBACK VACUUM": [`${word("TRAN|TRANSACTION|WORK|IMMEDIATE|EXCLUSIVE")}?; `],
  "USE SAVEPOINT VACUUM ANALYZE DESCRIBE": [`${name}${end}`],
  "GRANT REVOKE": [`${word("ALL|SELECT|INSERT|UPDATE|DELETE|USAGE")}${word("PRIVILEGES|ON|,")}`],
  SET: [`${word("SESSION|GLOBAL|LOCAL")}?${name}${word("=|:=|ON|OFF")}`, word("SEARCH_PATH|NAMES|ROLE|TRANSACTION")],
  "PRAGMA CALL": [`${name}[=(;] `],
  DECLARE: ["<parameter> ", `${part}${part}${word(r`;|:=|\(|DEFAULT`)}`],
  CREATE: [
    `(?:OR REPLACE )?(?:[A-Z]+ )?${creatable}(?:IF NOT EXISTS )?${name}${word(r`AS|ON|LIKE|BEFORE|AFTER|\(|;`)}`
  ],
  DROP: [`${word("VIEW|INDEX|FUNCTION|TRIGGER|SEQUENCE|TEMPORARY TABLE")}${tables}${options}${end}`],
  ALTER: [`DATABASE ${name}SET `],
  "SHOW LOCK": [`${word("TABLES?|DATABASES")}(?:[^; ]+ ){0,3}; (?!$)`],
  COPY: [r`${name}(?:\( |FROM <string> |FROM STDIN )`]
}

/** Matches a prefix that can come before a statement, such as BEGIN or EXPLAIN. */
export const wrapper = oneOf(
  `BEGIN ${word("TRY|TRAN|TRANSACTION")}?(?!;)`,
  r`EXPLAIN (?:ANALY[SZ]E (?:VERBOSE )?|\( [^()]*\) )`,
  r`IF (?:NOT )?(?:[^ ]+ \( |<number> |<parameter> )(?:[^; ]+ )*?(?=${word("DROP|DELETE|TRUNCATE|UPDATE|ALTER|EXEC")})`,
  r`\( (?=SELECT )`,
  "; "
)
