/**
 * Coding agents have the same shell and file tools under different names. This gives each call in Claude Code's form as
 * well, so that one rule on `Bash` and `args.command`, or on `Edit` and `args.file_path`, holds in all of them.
 */
import { type Data, isList, isRecord } from "../../util/plainData.ts"
import { changesIn } from "../patch.ts"
import { shellQuoted } from "./invocation.ts"

type Args = Readonly<Record<string, Data>>

interface CommonCall {
  readonly tool: "Bash" | "Read" | "Write" | "Edit"
  readonly args: Args
}

type Optional = Data | undefined

const onText = (main: Optional, tool: CommonCall["tool"], args: Record<string, Optional>): Array<CommonCall> => {
  const given = Object.entries(args).filter(([, value]) => value !== undefined)
  return typeof main === "string" ? [{ tool, args: Object.fromEntries(given) as Args }] : []
}

const bash = (command: Optional) => onText(command, "Bash", { command })
const read = (path: Optional) => onText(path, "Read", { file_path: path })
const write = (path: Optional, content: Optional) => onText(path, "Write", { file_path: path, content })
const edit = (path: Optional, before: Optional, after: Optional) =>
  onText(path, "Edit", { file_path: path, old_string: before, new_string: after })

/** A shell's own script, or else the command line that a person would type. */
const sourceOfArgv = (argv: ReadonlyArray<string>): string =>
  argv.length === 3 && /^(.*\/)?(ba|z)?sh -l?c$/.test(`${argv[0]} ${argv[1]}`)
    ? argv[2]!
    : argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : shellQuoted(word))).join(" ")

const linesMarked = (mark: "+" | "-", diff: string): string =>
  diff
    .split(/\r?\n/)
    .filter((line) => line.startsWith(mark))
    .map((line) => line.slice(1))
    .join("\n")

/** A file that a patch deletes counts as edited, and the place that it moves one to as written. */
const changeOf = (path: Optional, isNew: boolean, diff: string) => {
  const added = linesMarked("+", diff)
  return isNew ? write(path, added) : edit(path, linesMarked("-", diff), added)
}

const callsIn = (patch: string): Array<CommonCall> =>
  changesIn(patch).flatMap(({ action, path, movedTo, diff }) => [
    ...changeOf(path, action === "add", diff),
    ...changeOf(movedTo, true, diff)
  ])

/** The patch's key differs by client. OpenAI's built-in tool has one `operation` instead. */
const applyPatch = (args: Args): Array<CommonCall> => {
  const { type, path, diff } = args
  if (path !== undefined) return changeOf(path, type === "create_file", typeof diff === "string" ? diff : "")
  return Object.values(args).flatMap((value) => (typeof value === "string" ? callsIn(value) : []))
}

const textEditor = ({ command, path, file_text, old_str = "", new_str, insert_text }: Args) => {
  if (command === "view") return read(path)
  return command === "create" ? write(path, file_text) : edit(path, old_str, new_str ?? insert_text ?? "")
}

const translations = new Map<string, (args: Args) => Array<CommonCall>>(
  Object.entries({
    // Codex, and OpenAI's built-in tools
    exec_command: ({ cmd }) => bash(cmd),
    write_stdin: ({ chars }) => bash(typeof chars === "string" ? chars.trimEnd() : ""),
    shell_command: ({ command }) => bash(command),
    shell: ({ commands }) => (isList(commands) ? commands.flatMap(bash) : []),
    local_shell: ({ command }) => (isList(command) ? bash(sourceOfArgv(command.map(String))) : []),
    apply_patch: applyPatch,
    // gemini-cli
    run_shell_command: ({ command }) => bash(command),
    read_file: ({ file_path }) => read(file_path),
    write_file: ({ file_path, content }) => write(file_path, content),
    replace: ({ file_path, old_string, new_string }) => edit(file_path, old_string, new_string),
    // opencode, whose `bash` already matches
    read: ({ filePath }) => read(filePath),
    write: ({ filePath, content }) => write(filePath, content),
    edit: ({ filePath, oldString, newString }) => edit(filePath, oldString, newString),
    // Anthropic's built-in tools
    str_replace_based_edit_tool: textEditor,
    str_replace_editor: textEditor
  } satisfies Record<string, (args: Args) => Array<CommonCall>>)
)

/** None for any other tool, and one for each file of a patch. */
export const commonCallsOf = (tool: string, args: Data): ReadonlyArray<CommonCall> => {
  if (!isRecord(args)) return []
  return translations.get(tool)?.(args) ?? []
}
