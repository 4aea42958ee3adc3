/** Reads the command line of any program for what it does to a service, as in `PROGRAM volume delete NAME`. */
import { wordSet } from "../../../util/wordSet.ts"
import type { Action } from "../../actions/action.ts"
import { actionIn, type Phrase } from "../../actions/phrase.ts"
import { isLocal } from "../../actions/request.ts"
import { namesProduction, nounOf, verbs, wordsOf } from "../../actions/vocabulary.ts"
import { TOKEN } from "../placeholders.ts"
import { isSecretVariable, judgeSent } from "../secrets.ts"
import { serviceApi } from "./network.ts"
import type { Call } from "./program.ts"
import { readers } from "./readers.ts"
import { asksForToken, secretPrintedByLine } from "./secretOutputs.ts"

/** Programs whose operands are text, tests, packages or things on this machine, whatever their words. */
const localPrograms = new Set([
  ...readers,
  ...wordSet(`man info tldr whatis apropos wc stat file du tree fd locate basename code open say logger export alias
    make just task cmake ninja gradle gradlew mvn go cargo rustup pytest unittest jest vitest mocha rspec tox nox
    cc c++ gcc g++ clang clang++ rustc java javac kotlinc scalac swift swiftc zig tsc ghc stack cabal sbt bazel meson mage
    ctest bats phpunit cypress mypy pyright pylint flake8 ruff black isort eslint prettier rubocop cloc hyperfine
    xcodebuild dune shellcheck gdb lldb ldd nm objdump readelf cmp md5sum sha1sum sha256sum shasum
    pgrep pidof ps watchman pod pixi rye opam conan vcpkg ansible-galaxy
    apt apt-get aptitude dpkg dnf yum zypper pacman apk brew port snap flatpak choco winget scoop nix nix-env
    npm pnpm yarn pip pip3 pipx uv poetry pipenv pdm hatch conda mamba micromamba bundle composer asdf mise pyenv nvm
    docker podman nerdctl docker-compose podman-compose kubectl oc k helm kind minikube k3d terraform tofu terragrunt
    jj rails systemctl launchctl supervisorctl pm2 ip iptables nft ufw route virsh jupyter ollama zfs zpool breakwater`)
])

/** A subcommand is among the first operands, and is not a path, sentence or file name. */
const MAX_TERMS = 6
const isName = (operand: string): boolean => /^[a-z][\w:-]{0,60}$/i.test(operand)

/** A flag that skips a confirmation, or that widens a delete to a whole tree. */
const drasticFlags =
  /^(-y|--(yes|force|confirm|no-confirm|no-prompt|auto-approve|non-interactive|permanent|all)|-recurse)(=|$)/

/** After one of these flags comes more of the subcommand, and no value. */
const precedesSubcommand = /^(-[qv]|--(no-.*|quiet|verbose|debug|json|action|op|operation|command))$/

/** After one of these words comes something that the user named, such as a function, branch or migration. */
const takesName =
  wordSet(`deploy build compile serve publish push pull link start stop restart pause resume logs log info inspect
  g gen migration revision pr mr`)

/** Leaves out the user's own names, whose words say nothing of the command, as in `functions deploy delete-user`. */
const subcommandsOf = (program: string, args: ReadonlyArray<string>, operands: ReadonlyArray<string>) => {
  const start = operands.slice(0, MAX_TERMS)
  const followsFlag = (operand: string) => {
    const flag = args[args.indexOf(operand) - 1] ?? ""
    return /^-[^=]+$/.test(flag) && !precedesSubcommand.test(flag) && !drasticFlags.test(flag)
  }
  const positional = start.filter((operand) => !followsFlag(operand))
  const isOwnName = (operand: string) => {
    const words = wordsOf(operand)
    const before = start.slice(0, start.indexOf(operand)).filter((each) => positional.includes(each))
    if (words.length < 2 || before.length === 0) return false
    if (followsFlag(operand)) return words.some((word) => verbs.has(word))
    // AWS has services called `logs` and `deploy`, and operations of several words.
    if (program.startsWith("aws") || operand !== positional.at(-1)) return false
    return before.some((each) => takesName.has(wordsOf(each).at(-1) ?? ""))
  }
  return start.filter((operand) => isName(operand) && !isOwnName(operand))
}

const phraseOf = (program: string, args: ReadonlyArray<string>, operands: ReadonlyArray<string>): Phrase => {
  // A program without subcommands has its verb in a flag, as in `kafka-topics --delete`.
  const verbFlags = args.filter((arg) => /^--(delete|destroy|purge)(-all)?$|^--(export|delete)-secret/.test(arg))
  const names = subcommandsOf(program, args, operands)
  // In `remove postgres`, with nothing after it, the last word is a name and not a kind.
  if (/^(remove|rm)$/.test(args.at(-2) ?? "") && names.at(-1) === args.at(-1)) names.pop()
  const isFlagValue = (arg: string) => args[args.indexOf(arg) - 1]?.startsWith("-")
  const subject = wordsOf(program.replace(/\.\w+$/, ""))
  return {
    subject: nounOf(subject) === "resource" ? [] : subject,
    terms: (verbFlags.length > 0 && !names.includes("sync") ? verbFlags : names).map(wordsOf),
    isDrastic:
      (operands[1]?.includes("://") && !isLocal(operands[1])) ||
      (names.length > 1 &&
        args.some(
          (arg) => drasticFlags.test(arg) || (names.includes(arg) && namesProduction(arg) && !isFlagValue(arg))
        ))
  }
}

const publishes =
  /\b(gist|snippet) create .*(--public|-p\b|--visibility[ =]public)|\b(edit|update) .*--visibility[ =]public/

const posts = /^(send|gist|snippet|paste|issue|pr|mr|comment)$/
const uploads = /^(upload|share|attach|publish|release)$/
const copies = /^(cp|copy|copyto|mv|move|sync|put)$/

/** A file that a flag names is used and not sent, as with `--env-file`, unless the flag is for the content. */
const pathsSent = (args: ReadonlyArray<string>): ReadonlyArray<string> =>
  args.filter((_, index) => !/^(-i|--.*(env|key|config|cred|cert|identity|exclude).*)$/.test(args[index - 1] ?? ""))

const judgeTransfer = ({ args, stdin, shell }: Call, operands: ReadonlyArray<string>): void => {
  const start = operands.slice(0, 3)
  const destination = operands.findIndex((operand) => /^[\w-]+:/.test(operand))
  const text = () => stdin + args.filter((_, index) => !/token|key|password|auth/.test(args[index - 1] ?? "")).join(" ")
  if (start.some((word) => posts.test(word))) judgeSent(text(), pathsSent(args), shell)
  // A token in an upload is used to sign in, so it does not count as sent.
  else if (start.some((word) => uploads.test(word))) judgeSent(text().replaceAll(TOKEN, ""), pathsSent(args), shell)
  else if (destination > 0 && start.some((word) => copies.test(word)))
    judgeSent(stdin, operands.slice(0, destination), shell)
}

/** A setting is a secret if its name says so, as in `config:unset STRIPE_KEY`. */
const actionOnVariable = (line: string, operands: ReadonlyArray<string>): Action | undefined => {
  const verb = operands.some(isSecretVariable) ? /[ :](unset|delete|rm|remove|get) /.exec(line)?.[1] : undefined
  return verb === undefined ? undefined : { verb: verb === "get" ? "show" : "destroy", object: "secret" }
}

/** Returns a placeholder if the command prints a secret. */
export const judgeCommandLine = (call: Call, program: string, operands: ReadonlyArray<string>): string | undefined => {
  const { args, shell } = call
  const line = `${program} ${args.slice(0, 30).join(" ")}`.slice(0, 500)
  const secret = secretPrintedByLine(line)
  if (secret) return secret
  if (localPrograms.has(program) || args[0] === "search") return undefined
  if (asksForToken(line, args)) return TOKEN
  if (/^(api|rest)$/.test(args[0] ?? "")) return serviceApi(call) ?? undefined
  if (args.some((arg, index) => arg === "--local" || (args[index - 1] === "--endpoint-url" && isLocal(arg))))
    return undefined

  judgeTransfer(call, operands)
  if (publishes.test(line)) shell.judge({ verb: "publish", object: "resource" })
  const action = actionIn(phraseOf(program, args, operands)) ?? actionOnVariable(line, operands)
  if (action?.verb === "show") return / (-o|--out(put|-file))[ =]\S*[./]/.test(line) ? undefined : TOKEN
  shell.judge(action)
  return undefined
}
