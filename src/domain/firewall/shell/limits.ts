export const MAX_SOURCE_LENGTH = 2_000_000

/** Compound commands, substitutions, wrappers and nested shells all count. */
export const MAX_DEPTH = 100

/** In characters parsed or produced by expansion. It bounds whatever loops, functions and variables multiply. */
export const MAX_WORK = 16_000_000

/** What one command or word costs, in the same unit. */
export const STEP_WORK = 24

/** The parser takes quadratic time in these. Every `<<` counts, even in quotes. */
export const MAX_HEREDOCS_IN_LINE = 2000

/** The parser reads a character again for each substitution around it. This bounds those readings, before it starts. */
export const MAX_REREADS = 2_000_000

export const MAX_BRACE_WORDS = 10_000

/** After this many rounds in all, a loop that has been walked before is walked for its first value only. */
export const MAX_LOOP_ITERATIONS = 256

export class TooComplex extends Error {}
