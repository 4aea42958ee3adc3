/** A file of YAML or JSON that a user keeps, such as of prices or hosts. */
import { explain, InvalidOptions, type Problem } from "../domain/options/validation.ts"
import { visible } from "../domain/util/text.ts"
import { readYaml } from "../domain/util/yamlDocument.ts"
import { readTextFile } from "./textFile.ts"

const MAX_FILE_MIB = 4

/** Throws `InvalidOptions` with the file and line of the first mistake. `noun` says what it holds, in the plural. */
export const readTableFile = <A>(path: string, noun: string, problemIn: (value: unknown) => Problem | undefined): A => {
  const refuse = (problem: string, line?: number) =>
    new InvalidOptions({ message: visible(`${path}${line ? `:${line}` : ""}: ${problem.replace(/\.$/, "")}.`) })
  let text: string
  try {
    text = readTextFile(path, MAX_FILE_MIB)
  } catch (error) {
    throw refuse(`The ${noun} cannot be read: ${(error as Error).message}`)
  }
  const { value, isEmpty, lineOf } = readYaml(text, path, refuse)
  // An editor can leave the file empty while saving it. That must not bring back the defaults.
  if (isEmpty) throw refuse(`The file is empty. For no ${noun} of your own, write {}`)
  const problem = problemIn(value)
  if (problem) throw refuse(explain(problem), lineOf(problem.path))
  return value as A
}
