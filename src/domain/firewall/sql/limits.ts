/** Past any of these the answer is `sql.too-complex`. */

export const maxSqlCharacters = 4_000_000

export const maxBracketDepth = 256

/** All that one call may read, over every dialect and every string that is run as SQL. */
export const maxCharactersRead = 12_000_000

/** How often a short text may be read over, which keeps time linear in its length. */
export const maxPasses = 200

/** Places in free text where a statement's first word follows a semicolon. */
export const maxStackedCandidates = 20_000
