import { visible } from "../../util/text.ts"

/** A policy that cannot be loaded. Its message has the file, the line and the cause. */
export class InvalidPolicy extends Error {
  readonly _tag = "InvalidPolicy"
  override readonly name = "InvalidPolicy"
  /** Absent for a policy that is given in code. */
  readonly file: string | undefined
  readonly line: number | undefined

  constructor(problem: string, file?: string, line?: number) {
    super(visible(`${[file ?? "Invalid policy", line].filter(Boolean).join(":")}: ${problem.replace(/\.$/, "")}.`))
    this.file = file
    this.line = line
  }
}
