/** The SQL analyser. Nothing here throws, and each judge gives every distinct rule that its input breaks. */

export { isSqlStatement, judgeSqlInText } from "./freeText.ts"
export { sqlRules } from "./rules.ts"
export { judgeSql } from "./statements.ts"
