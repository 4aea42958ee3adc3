/** Limits that bound the time and memory of the shell analyser. */

export const MAX_SOURCE_LENGTH = 2_000_000

/** The deepest nesting. Compound commands, substitutions, wrappers and nested shells each add a level. */
export const MAX_DEPTH = 100

/** Total work, in characters parsed or expanded. Loops, functions and variables cannot multiply work beyond it. */
export const MAX_WORK = 16_000_000

/** The work charged for one command or word. */
export const STEP_WORK = 24

/** The parser's time is quadratic in the heredocs on one line. Every `<<` is counted, even inside quotes. */
export const MAX_HEREDOCS_IN_LINE = 2000

/** The parser rereads a character for each substitution around it. This limit is checked before parsing. */
export const MAX_REREADS = 2_000_000

export const MAX_BRACE_WORDS = 10_000

/** After this many iterations in total, a loop that was already walked is walked with its first value only. */
export const MAX_LOOP_ITERATIONS = 256

export class TooComplex extends Error {}
