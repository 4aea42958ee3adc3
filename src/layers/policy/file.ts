/** Reads a policy file. */
import { InvalidPolicy } from "../../domain/firewall/policy/errors.ts"
import { type Compiled, parsePolicy } from "../../domain/firewall/policy/parse.ts"
import { readTextFile } from "../textFile.ts"

const MAX_FILE_MIB = 4

const read = (path: string): string => {
  try {
    return readTextFile(path, MAX_FILE_MIB)
  } catch (error) {
    throw new InvalidPolicy(`The policy cannot be read: ${(error as Error).message}`, path)
  }
}

/** Throws `InvalidPolicy`. */
export const loadPolicy = (path: string): Compiled => parsePolicy(read(path), path)
