/**
 * What cannot be known before a command runs is written into its text as a mark. Marks are Unicode noncharacters, so
 * they pass through joining, quoting and a second parse (`sh -c "… $X"`) like any letter.
 */

/** Some text, taken to be a name. */
export const UNKNOWN = "\uFDD0"
/** A variable that nothing here sets or checks, so it may be empty. */
export const UNSET = "\uFDD1"
/** Text from the network. */
export const DOWNLOAD = "\uFDD2"
/** The content of a local file. */
export const FILE = "\uFDD3"
/** What a tool prints for a shell to evaluate, as `ssh-agent -s` does. */
export const SETUP = "\uFDD4"
/** The name of a folder on the way to the home or the project, when the caller did not say. */
export const FOLDER = "\uFDD5"
/** Where one argument ends and the next begins. */
export const SEPARATOR = "\uFDD6"

/** The marks that stand for unknown text. */
export const PLACEHOLDERS = UNKNOWN + UNSET + DOWNLOAD + FILE + SETUP

const anyPlaceholder = new RegExp(`[${PLACEHOLDERS}]`)

export const hasUnknowns = (text: string): boolean => anyPlaceholder.test(text)

/** Follows a folder, for all the files at any depth in it whose names fit a pattern. */
export const RECURSIVE_GLOB = `/${UNKNOWN}/${UNKNOWN}*`

/** Whatever is made from a download is still a download. */
export const derivedFrom = (text: string): string => (text.includes(DOWNLOAD) ? DOWNLOAD : UNKNOWN)
