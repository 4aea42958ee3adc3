/** The counts of a run. Its progress goes to standard error, so a run that is cut short still has a count. */
const PROGRESS_SECONDS = 30

const count = (counts, key, more = 1) => void (counts[key] = (counts[key] ?? 0) + more)

export const makeReport = (firstSeed, realMillis) => {
  const began = realMillis()
  const totals = { firstSeed, seeds: 0, steps: 0, seconds: 0, cpuSeconds: 0, lastDigest: "" }
  const counts = { stores: {}, formats: {}, providerFates: {}, endings: {}, events: {} }
  const report = { ...totals, ...counts, faults: [] }
  let shownAtSeconds = 0

  const addStep = (store, { session, kind, started, model, format, isStream, fate, ending = "crashed" }) => {
    const row = (report.stores[session.accounts.length > 0 ? store : "no account"] ??= { steps: 0, started: 0 })
    for (const key of ["steps", kind, ...(started ? ["started"] : [])]) count(row, key)
    if (model) count(report.formats, `${format} ${isStream ? "streamed" : "whole"}`)
    if (fate) count(report.providerFates, fate)
    count(report.endings, ending)
  }

  /** Adds a world that has ended. */
  const add = (seed, { store, oracle, events, faults }) => {
    for (const step of oracle.steps) addStep(store, step)
    for (const [event, more] of Object.entries(events)) count(report.events, event, more)
    report.seeds++
    report.steps += oracle.steps.length
    report.lastDigest = oracle.digest
    report.faults.push(...faults.slice(0, 5).map((fault) => ({ seed, ...fault })))
    const { user, system } = process.cpuUsage()
    report.cpuSeconds = Math.round((user + system) / 1e6)
    report.seconds = Math.round((realMillis() - began) / 1000)
    if (report.seconds - shownAtSeconds < PROGRESS_SECONDS) return
    shownAtSeconds = report.seconds
    console.error(JSON.stringify(report))
  }
  return { report, add }
}
