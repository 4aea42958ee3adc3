/** Reads the files out of a patch, in the format of `apply_patch` or as a unified diff. */

interface FileChange {
  readonly action: "add" | "update" | "delete"
  readonly path: string
  readonly movedTo?: string | undefined
  /** The part of the patch that is about this file. */
  readonly diff: string
}

const inEnvelope = (patch: string): Array<FileChange> =>
  patch.split(/^(?=[ \t]*\*{3} (?:Add|Update|Delete) File:)/m).flatMap((diff) => {
    const [, action, path = ""] = /^[ \t]*\*{3} (Add|Update|Delete) File:(.*)/.exec(diff) ?? []
    const movedTo = /^[ \t]*\*{3} Move to:(.*)/m.exec(diff)?.[1]?.trim()
    return action ? { action: action.toLowerCase() as FileChange["action"], path: path.trim(), movedTo, diff } : []
  })

const inUnifiedDiff = (patch: string): Array<FileChange> =>
  patch.split(/^(?=--- .*\r?\n\+{3} )/m).flatMap((section) => {
    const [header, from = "", to = ""] =
      /^--- (?:a\/)?([^\t\r\n]+)(?:\t.*)?\r?\n\+{3} (?:b\/)?([^\t\r\n]+)/.exec(section) ?? []
    if (!header) return []
    const action = from === "/dev/null" ? "add" : to === "/dev/null" ? "delete" : "update"
    return { action, path: action === "delete" ? from : to, diff: section.slice(header.length) }
  })

export const changesIn = (patch: string): ReadonlyArray<FileChange> => {
  const changes = inEnvelope(patch)
  return changes.length > 0 ? changes : inUnifiedDiff(patch)
}
