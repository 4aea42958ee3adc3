/** Parses arguments as getopt does: bundled short flags, `--name=value`, and `--` to end the flags. */

export interface Options {
  readonly operands: ReadonlyArray<string>
  readonly has: (...flags: ReadonlyArray<string>) => boolean
  readonly values: (...flags: ReadonlyArray<string>) => Array<string>
}

const MAX_BUNDLE = 32

const reader =
  (stopsAtOperand: boolean) =>
  /** `valueFlags` lists the flags that take a value, separated by spaces. */
  (args: ReadonlyArray<string>, valueFlags = ""): Options => {
    const takesValue = (flag: string) => ` ${valueFlags} `.includes(` ${flag} `)
    const given: Array<readonly [flag: string, value?: string | undefined]> = []
    const operands: Array<string> = []
    let hasEnded = false
    for (let index = 0; index < args.length; index++) {
      const arg = args[index] ?? ""
      if (hasEnded || !arg.startsWith("-") || arg === "-") {
        operands.push(arg)
        hasEnded ||= stopsAtOperand
      } else if (arg === "--") hasEnded = true
      else if (takesValue(arg)) given.push([arg, args[++index]])
      else if (arg.startsWith("--")) {
        const equals = arg.indexOf("=")
        given.push(equals < 0 ? [arg] : [arg.slice(0, equals), arg.slice(equals + 1)])
      } else {
        for (let at = 1; at < Math.min(arg.length, MAX_BUNDLE); at++) {
          const flag = `-${arg[at]}`
          given.push(takesValue(flag) ? [flag, arg.slice(at + 1) || args[++index]] : [flag])
          if (takesValue(flag)) break
        }
      }
    }
    return {
      operands,
      has: (...flags) => given.some(([flag]) => flags.includes(flag)),
      values: (...flags) =>
        given.flatMap(([flag, value]) => (value !== undefined && flags.includes(flag) ? [value] : []))
    }
  }

/** Parses options where flags may come before or after operands. */
export const optionsOf = reader(false)

/** Parses options where flags end at the first operand, as in a program that runs another. */
export const leadingOptionsOf = reader(true)
