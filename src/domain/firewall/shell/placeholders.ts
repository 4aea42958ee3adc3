/**
 * Placeholders represent text that is unknown until a command runs. They are Unicode noncharacters, so they survive
 * concatenation, quoting and a second parse (`sh -c "… $X"`) like any letter.
 */

/** Unknown text, assumed to be an ordinary name. */
export const UNKNOWN = "\uFDD0"
/** A variable that the command neither sets nor checks, so it may be empty. */
export const UNSET = "\uFDD1"
/** Text from the network. */
export const DOWNLOAD = "\uFDD2"
/** The content of a local file. */
export const FILE = "\uFDD3"
/** What a tool prints for a shell to evaluate, as `ssh-agent -s` does. */
export const SETUP = "\uFDD4"
/** One folder name in the path of the home or project, when the caller did not give that path. */
export const FOLDER = "\uFDD5"
/** Separates two arguments inside one string. */
export const SEPARATOR = "\uFDD6"

/** The content of a file of keys or passwords. */
export const CREDENTIALS = "\uFDD7"
/** The content of the project's `.env` file. */
export const ENV_FILE = "\uFDD8"
/** All the environment variables. */
export const ENVIRONMENT = "\uFDD9"
/** One secret value, from a variable or a secret store. */
export const TOKEN = "\uFDDA"

/** The placeholders that represent unknown text. */
export const PLACEHOLDERS = UNKNOWN + UNSET + DOWNLOAD + FILE + SETUP + CREDENTIALS + ENV_FILE + ENVIRONMENT + TOKEN

const anyPlaceholder = new RegExp(`[${PLACEHOLDERS}]`)

export const hasUnknowns = (text: string): boolean => anyPlaceholder.test(text)

/** Appended to a folder, it represents the files at any depth whose names match some pattern. */
export const RECURSIVE_GLOB = `/${UNKNOWN}/${UNKNOWN}*`

/** Returns the placeholder for output computed from `text`. Output computed from a download is still a download. */
export const derivedFrom = (text: string): string => (text.includes(DOWNLOAD) ? DOWNLOAD : UNKNOWN)
