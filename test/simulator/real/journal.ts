/**
 * Stands in for the oracle in real processes. Each appends what it would tell the oracle to one file, where it is in
 * order and outlasts SIGKILL. The oracle hears it all afterwards.
 */
import { openSync, readFileSync, writeSync } from "node:fs"
import { CONTENT } from "../oracle/oracle.ts"

const ofSteps = ["submitted", "served", "billed", "worked", "ended"]
const ofSessions = ["opening", "opened", "summarised", "closed"]
const links = ["process", "session", "outer", "parent"]
const unneeded = ["path", "request", "body", "expected"]

/** A step or a session, with names in place of the others that it refers to. */
const flatten = (subject) =>
  Object.fromEntries(
    Object.entries(subject)
      .filter(([field]) => !unneeded.includes(field))
      .map(([field, value]) => [field, links.includes(field) ? value?.name : value])
  )

export const openJournal = (path) => {
  const file = openSync(path, "a")
  const append = (method, ...args) => void writeSync(file, `${JSON.stringify([Date.now(), method, ...args])}\n`)
  const journal = { heard: (text, where) => text.includes(CONTENT) && append("heard", text, where) }
  for (const method of ["switched", "approved", "crashed"]) journal[method] = (...args) => append(method, ...args)
  for (const method of [...ofSteps, ...ofSessions])
    journal[method] = (subject, ...args) => append(method, flatten(subject), ...args)
  return journal
}

/** Tells the oracle each entry, at the entry's own time. */
export const replay = (path, world) => {
  const byName = new Map()
  const named = (name) => byName.get(name) ?? byName.set(name, {}).get(name)
  // On a real machine, any process may be kept waiting for any time.
  const processNamed = (name) => Object.assign(named(name), { isTroubled: () => true, link: named(`link of ${name}`) })
  const restore = (fields) => {
    for (const field of links) fields[field] &&= (field === "process" ? processNamed : named)(fields[field])
    return Object.assign(named(fields.name), fields)
  }

  for (const line of readFileSync(path, "utf8").split("\n").filter(Boolean)) {
    const [atMillis, method, first, ...rest] = JSON.parse(line)
    world.nowMillis = () => atMillis
    if (method === "crashed") processNamed(first).link.hasCrashed = true
    else world.oracle[method](ofSteps.includes(method) || ofSessions.includes(method) ? restore(first) : first, ...rest)
  }
}
