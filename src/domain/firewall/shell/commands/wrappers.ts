/** Programs that run the rest of their arguments as a command. */
import { baseName } from "../paths.ts"
import { CREDENTIALS, ENV_FILE, ENVIRONMENT, FILE, UNKNOWN } from "../placeholders.ts"
import { leadingOptionsOf, optionsOf } from "./options.ts"
import type { Program, Programs } from "./program.ts"
import { judgeSubcommand } from "./subcommands.ts"

/** `ownOperands` is the number of operands before the command, such as the duration of `timeout`. */
const wrapper =
  (valueFlags = "", ownOperands = 0): Program =>
  ({ args, stdin, shell }) =>
    shell.run(leadingOptionsOf(args, valueFlags).operands.slice(ownOperands), stdin)

/** `env` and `sudo` also take assignments and a folder. */
const withEnvironment =
  (valueFlags: string, folderFlag: string): Program =>
  ({ name, args, stdin, shell }) => {
    const { operands, values, has } = leadingOptionsOf(args, valueFlags)
    const child = shell.forkIn(values(folderFlag, "--chdir")[0])
    let start = operands[0] === "-" ? 1 : 0
    // Skip unknown assignments, as in `env $(cat .env | xargs) node app.js`, and judge the command after them.
    if (
      name === "env" &&
      /^[\w./]/.test(operands[1] ?? "") &&
      [FILE, ENV_FILE, CREDENTIALS, UNKNOWN].includes(operands[0]!)
    )
      start++
    for (let match; (match = /^(\w+)=(.*)/s.exec(operands[start] ?? "")); start++)
      child.set(match[1] ?? "", match[2] ?? "")
    const command = operands.slice(start)
    const split = values("-S", "--split-string")
    if (split.length > 0) return child.runSource([...split, ...command].join(" "), stdin)
    const isListing = name === "env" && command.length === 0
    if (isListing && !has("-i", "--ignore-environment", "--help", "--version") && operands[0] !== "-")
      return ENVIRONMENT
    const opensShell = name !== "env" && command.length === 0 && has("-s", "-i")
    return child.run(opensShell ? ["sh"] : command, stdin)
  }

const runnerFlags =
  "-p -n -C -w -F --package --name --prefix --with --python --project --directory --filter --cwd --env-file --extra --group --from"

const breakwaterRunFlags =
  "--usd --tokens --model-calls --steps --duration --agent --policy --report --pause --ask-timeout --allowance-usd --allowance-tokens --prices --upstream --polling --store"

/** Handles package managers, which run a command after a keyword such as `run`. For some, the keyword is optional. */
const runner =
  (keyword: RegExp, needsKeyword = true): Program =>
  (call) => {
    const { args, stdin, shell } = call
    const { operands } = leadingOptionsOf(args, runnerFlags)
    const hasKeyword = keyword.test(operands[0] ?? "")
    const output = judgeSubcommand(call)
    if (output || (!hasKeyword && needsKeyword)) return output
    const command = hasKeyword ? leadingOptionsOf(operands.slice(1), runnerFlags).operands : operands
    // `yarn rm` and `pnpm install` are not the programs of those names.
    const isOwnCommand =
      !hasKeyword && /^(rm|unlink|install|ln|env|init|set|format|shutdown|reboot)$/.test(command[0] ?? "")
    return isOwnCommand || command.length === 0 ? undefined : shell.fork().run(command, stdin)
  }

export const wrappers: Programs = {
  "sudo doas pkexec run0": withEnvironment("-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir", "-D"),
  "env cross-env": withEnvironment("-u -C -S --unset --chdir --split-string", "-C"),
  "nohup setsid builtin busybox toybox unbuffer caffeinate fakeroot chronic shx proxychains winpty": wrapper(),
  "nice ionice stdbuf": wrapper("-n -c -i -o -e --adjustment --class"),
  "time strace ltrace": wrapper("-f -o -e --format --output"),
  "exec xvfb-run": wrapper("-a -s -n"),
  "nsenter unshare systemd-run wsl": wrapper("-t -d --target --unit"),
  screen: wrapper("-S -r -x -X"),
  "dotenv sshpass": wrapper("-e -p -f"),
  "timeout gtimeout": wrapper("-s -k --signal --kill-after", 1),
  "chroot taskset chrt gosu su-exec": wrapper("", 1),
  command: (call) => {
    const { operands, has } = leadingOptionsOf(call.args)
    return has("-v", "-V") ? `/usr/bin/${baseName(operands[0] ?? "")}` : call.shell.run(operands, call.stdin)
  },
  flock: ({ args, stdin, shell }) => {
    const command = leadingOptionsOf(args, "-w -E --timeout").operands.slice(1)
    return shell.run(command[0] === "-c" ? ["sh", ...command] : command, stdin)
  },
  "su runuser": ({ name, args, stdin, shell }) => {
    const { operands, values, has } = optionsOf(args, "-c -s -u -g --command --shell")
    if (name === "runuser" && has("-u")) return shell.run(operands, stdin)
    const [source] = values("-c", "--command")
    return shell.run(source === undefined ? ["sh"] : ["sh", "-c", source], stdin)
  },
  watch: ({ args, shell }) => shell.fork().runSource(leadingOptionsOf(args, "-n --interval").operands.join(" ")),
  "npx bunx pnpx uvx": ({ args, stdin, shell }) => {
    const { operands, values } = leadingOptionsOf(args, `-c --call ${runnerFlags}`)
    const [source] = values("-c", "--call")
    return source === undefined ? shell.fork().run(operands, stdin) : shell.fork().runSource(source, stdin)
  },
  breakwater: (call) => {
    const { operands } = leadingOptionsOf(call.args, "--store")
    if (operands[0] !== "run") return judgeSubcommand(call)
    return call.shell.fork().run(leadingOptionsOf(operands.slice(1), breakwaterRunFlags).operands, call.stdin)
  },
  "npm bundle": runner(/^(exec|x)$/),
  "pnpm yarn": runner(/^(exec|dlx)$/, false),
  "uv poetry pipenv pdm hatch pipx conda mamba micromamba": runner(/^run$/)
}
