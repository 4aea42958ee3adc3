/** Ends a child and all that it started. Agents put their shells in groups of their own, so one signal is not enough. */
import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { setTimeout as delay } from "node:timers/promises"

/** How long the processes get to exit after SIGTERM. */
const GRACE_MILLIS = 2000
const POLL_MILLIS = 25

interface Entry {
  readonly pid: number
  readonly parent: number
  readonly isInForeground: boolean
  /** In ticks since the machine started. Only Linux gives it. */
  readonly startedAt?: number
}

/** A process can end at any moment, and another user's cannot be read. */
const procFile = (pid: number, name: string): string => {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1")
  } catch {
    return ""
  }
}

const fromProc = (pid: number): Array<Entry> => {
  const stat = procFile(pid, "stat")
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ")
  const [state, parent, group, , , foregroundGroup] = fields
  if (!stat || state === "Z") return []
  return [{ pid, parent: Number(parent), isInForeground: group === foregroundGroup, startedAt: Number(fields[19]) }]
}

const fromPs = (line: string): Array<Entry> => {
  const [pid, parent, state] = line.trim().split(/\s+/)
  if (!state || state.startsWith("Z")) return []
  return [{ pid: Number(pid), parent: Number(parent), isInForeground: state.includes("+") }]
}

const processes = (): ReadonlyArray<Entry> =>
  process.platform === "linux"
    ? readdirSync("/proc").map(Number).filter(Number.isInteger).flatMap(fromProc)
    : execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).split("\n").flatMap(fromPs)

/** Whether a terminal sends its Ctrl-C to this process, and so to its child as well. */
export const isInForeground = (): boolean => processes().some((each) => each.pid === process.pid && each.isInForeground)

/** The living members of the tree. One whose parent has exited is known by a variable that it inherited. */
const membersOf = (known: ReadonlySet<number>, marker: string): Set<number> => {
  const all = processes()
  const since = all.find(({ pid }) => pid === process.pid)?.startedAt ?? Infinity
  const isMarked = ({ pid, startedAt = 0 }: Entry) =>
    startedAt >= since && procFile(pid, "environ").split("\0").includes(marker)
  const members = new Set(all.filter((each) => known.has(each.pid) || isMarked(each)).map(({ pid }) => pid))
  for (const member of members) for (const { pid, parent } of all) if (parent === member) members.add(pid)
  return members
}

const signalEach = (pids: Iterable<number>, signal: NodeJS.Signals): void => {
  for (const pid of pids) {
    try {
      process.kill(pid, signal)
    } catch {
      // It has just ended, or has become another user's.
    }
  }
}

/** `marker` is `NAME=value`, for a variable that only this child was given. */
export const endTree = async (root: number, marker: string): Promise<void> => {
  let members = membersOf(new Set([root]), marker)
  signalEach(members, "SIGTERM")
  const graceEnds = performance.now() + GRACE_MILLIS
  while (members.size > 0 && performance.now() < graceEnds + GRACE_MILLIS) {
    if (performance.now() >= graceEnds) signalEach(members, "SIGKILL")
    await delay(POLL_MILLIS)
    members = membersOf(members, marker)
  }
}
