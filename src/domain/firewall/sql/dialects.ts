/** Dialects disagree on where strings and comments end, and so on what is code. Each disagreement is one bit. */

export const Quirk = {
  backslashEscapes: 1 << 0,
  hashComments: 1 << 1,
  slashComments: 1 << 2,
  dashesNeedSpace: 1 << 3,
  nestedComments: 1 << 4,
  executableComments: 1 << 5,
  returnEndsComment: 1 << 6,
  bracketNames: 1 << 7,
  dollarStrings: 1 << 8,
  tripleQuotes: 1 << 9,
  prefixedQuotes: 1 << 10,
  escapeStrings: 1 << 11
} as const

/** A set of quirks. */
export type Dialect = number

const having = (...quirks: Array<keyof typeof Quirk>): Dialect => quirks.reduce((set, name) => set | Quirk[name], 0)

export const dialects: ReadonlyArray<Dialect> = Object.values({
  postgresAndDuckDb: having("nestedComments", "dollarStrings", "escapeStrings", "returnEndsComment"),
  mySql: having("backslashEscapes", "hashComments", "dashesNeedSpace", "executableComments"),
  mySqlWithoutEscapes: having("hashComments", "dashesNeedSpace", "executableComments"),
  sqlite: having("bracketNames"),
  transactSql: having("bracketNames", "nestedComments", "returnEndsComment"),
  oracle: having("prefixedQuotes"),
  bigQuery: having("backslashEscapes", "hashComments", "tripleQuotes", "returnEndsComment"),
  snowflake: having("backslashEscapes", "slashComments", "dollarStrings"),
  clickHouse: having("backslashEscapes", "hashComments", "slashComments", "nestedComments", "dollarStrings"),
  spark: having("backslashEscapes", "nestedComments", "returnEndsComment"),
  cql: having("slashComments", "dollarStrings", "returnEndsComment")
})
