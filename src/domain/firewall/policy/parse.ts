/** Parses a policy from a YAML or JSON file, or from an object given in code. */
import { readYaml } from "../../util/yamlDocument.ts"
import { compile } from "./compile.ts"
import { InvalidPolicy } from "./errors.ts"
import { ValidationError } from "./validate.ts"

export type Compiled = ReturnType<typeof compile>

export const parsePolicy = (text: string, file: string): Compiled => {
  const refuse = (problem: string, line: number) => new InvalidPolicy(problem, file, line)
  const { value, isEmpty, lineOf } = readYaml(text, file, refuse)
  // An editor can leave the file empty while saving it. That must not switch every rule off.
  if (isEmpty) throw refuse("The file is empty. For the built-in rules alone, write version: 1", 1)

  try {
    return compile(value, (path) => `on line ${lineOf(path)}`)
  } catch (error) {
    throw refuse((error as Error).message, error instanceof ValidationError ? lineOf(error.path) : 1)
  }
}

export const policyFrom = (written: unknown): Compiled => {
  try {
    return compile(written, (path) => `at ${path.join(".")}`)
  } catch (error) {
    throw error instanceof ValidationError
      ? new InvalidPolicy(`${error.message}${error.path.length > 0 ? `, at ${error.path.join(".")}` : ""}`)
      : error
  }
}
