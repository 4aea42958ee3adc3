/** Limits of the SQL analyser. Input that exceeds one breaks the rule `sql.too-complex`. */

export const MAX_SQL_CHARACTERS = 4_000_000

export const MAX_BRACKET_DEPTH = 256

/** The total that one call may read, across all dialects and all dynamic SQL. */
export const MAX_CHARACTERS_READ = 12_000_000

/** The total read is also limited to this multiple of the text's length, which keeps the time linear. */
export const MAX_PASSES = 200

/** The most places in free text where a statement keyword may follow a semicolon. */
export const MAX_STACKED_CANDIDATES = 20_000
