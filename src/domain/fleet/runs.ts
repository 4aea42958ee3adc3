/** Each `breakwater run` has an account of its own, which is known by its name. */
interface Listed {
  readonly agent: string
  readonly running: number
}

/** `id` is eight hexadecimal digits. */
export const runName = (label: string, id: string): string => `run/${label}-${id}`

export const isRunName = (name: string): boolean => /^run\/.*-[\da-f]{8}$/.test(name)

/** A run counts as one running operation for as long as its program lives. */
export const isEndedRun = ({ agent, running }: Listed): boolean => running === 0 && isRunName(agent)

/** The state that a person is shown. */
export const shownState = <State extends string>(status: Listed & { readonly state: State }): State | "ended" =>
  isEndedRun(status) && status.state !== "killed" ? "ended" : status.state
