import { gate, outcome } from "./shield.ts"

export const costing = (maxUsd, usd = maxUsd, options = {}) => ({ maxUsd, usage: () => ({ usd }), ...options })

/** How one step in a session of its own ends. `where` is an agent's name, or session options. */
export const spend = (shield, where, ...cost) =>
  outcome(
    shield.session(typeof where === "string" ? { agent: where } : where, (session) =>
      session.step(() => {}, costing(...cost))
    )
  )

/** Starts a step that ignores its signal, and waits until it runs. `finish` ends the work, and says how it all ended. */
export const begin = async (shield, where, ...cost) => {
  const [started, work] = [gate(), gate()]
  const operation = (signal) => {
    started.resolve(signal)
    return work.promise
  }
  const options = typeof where === "string" ? { agent: where } : where
  const ended = outcome(shield.session(options, (session) => session.step(operation, costing(...cost))))
  const signal = await Promise.race([started.promise, ended.then((how) => Promise.reject(new Error(how)))])
  return { signal, ended, finish: () => (work.resolve(), ended) }
}
