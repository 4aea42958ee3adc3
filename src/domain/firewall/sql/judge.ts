/** The entry points of the SQL analyser. Each `judge` function returns the rules that its input breaks. None throws. */

export { isSqlStatement, judgeSqlInText } from "./freeText.ts"
export { judgeSql } from "./statements.ts"
