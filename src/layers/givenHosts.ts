/** The descriptions of hosts that a program is given: in code, or in a file that is read once. */
import { type HostDescriptions, problemInHosts } from "../domain/hosts/host.ts"
import { explain, invalid } from "../domain/options/validation.ts"
import { absolutePath, fromEnvironment } from "./environment.ts"
import { readTableFile } from "./tableFile.ts"

export interface GivenHosts {
  readonly path?: string
  readonly value?: HostDescriptions
}

export const givenHosts = (
  given: string | HostDescriptions | undefined = fromEnvironment("BREAKWATER_HOSTS")
): GivenHosts => {
  if (given === undefined) return {}
  if (typeof given === "string") {
    const path = absolutePath(given)
    return { path, value: readTableFile(path, "hosts", problemInHosts) }
  }
  const problem = problemInHosts(given)
  if (problem) throw invalid("options", explain({ ...problem, path: ["hosts", ...problem.path] }))
  return { value: given }
}
