/** Programs that run a command on another host or in a container. */
import { TOKEN } from "../placeholders.ts"
import { judgeSent } from "../secrets.ts"
import type { Shell } from "../shell.ts"
import { leadingOptionsOf, optionsOf } from "./options.ts"
import type { Call, Program, Programs } from "./program.ts"
import { judgeSubcommand } from "./subcommands.ts"

const sshFlags = "-b -B -c -D -e -E -F -i -I -J -l -L -m -o -O -p -Q -R -S -w -W"

const ssh: Program = ({ args, stdin, shell }) => {
  const afterHost = leadingOptionsOf(args, sshFlags).operands.slice(1)
  const command = leadingOptionsOf(afterHost, sshFlags).operands.join(" ")
  const remote = shell.forkRemote()
  judgeSent(stdin.replaceAll(TOKEN, ""), [], shell)
  return command ? remote.runSource(command, stdin) : remote.runSource(stdin)
}

const inContainer = (shell: Shell, folder = shell.analysis.project): Shell => shell.forkRemote(folder)

const engineFlags = "-H -c -f -p --host --context --config --file --project-name --profile --env-file"
const containerFlags = [
  "-a -c -e -h -l -m -p -u -v -w --add-host --cap-add --cap-drop --cpus --device --dns --entrypoint --env --env-file",
  "--expose --gpus --group-add --hostname --index --ipc --label --link --log-driver --log-opt --memory --mount --name",
  "--net --network --pid --platform --publish --pull --restart --runtime --security-opt --shm-size --tmpfs --ulimit",
  "--user --volume --volumes-from --workdir"
].join(" ")

const docker: Program = (call) => {
  const { args, stdin, shell } = call
  let words = leadingOptionsOf(args, engineFlags).operands
  if (words[0] === "compose" || words[0] === "container") words = leadingOptionsOf(words.slice(1), engineFlags).operands
  if (words[0] !== "exec" && words[0] !== "run") return judgeSubcommand(call)
  const { operands, values } = leadingOptionsOf(words.slice(1), containerFlags)
  const command = [...values("--entrypoint"), ...operands.slice(operands[1] === "--" ? 2 : 1)]
  return inContainer(shell, values("-w", "--workdir")[0]).run(command, stdin)
}

const podFlags = "-n -c --namespace --container --context --kubeconfig"

const kubectl: Program = (call: Call) => {
  const { args, stdin, shell } = call
  const [verb = "", ...rest] = leadingOptionsOf(args, podFlags).operands
  if (!/^(exec|run|debug|rsh)$/.test(verb)) return judgeSubcommand(call)
  const dashes = args.indexOf("--")
  const command = dashes < 0 ? leadingOptionsOf(rest, podFlags).operands.slice(1) : args.slice(dashes + 1)
  return inContainer(shell).run(command, stdin)
}

/** As in `gcloud compute ssh --command …` and `heroku run …`. */
const platform: Program = (call) => {
  const { args, stdin, shell } = call
  if (args[0] === "run" && call.name === "heroku")
    return inContainer(shell).runSource(
      leadingOptionsOf(args.slice(1), "-a -r --app --remote").operands.join(" "),
      stdin
    )
  if (!args.includes("ssh")) return judgeSubcommand(call)
  const [command = ""] = optionsOf(args, "-c -C --command").values("-c", "-C", "--command")
  return shell.forkRemote().runSource(command, stdin)
}

const ansible: Program = ({ args, shell }) => {
  const { values, has } = optionsOf(args, "-a -m -i -u -e -l --args --module-name")
  const [module = "command"] = values("-m", "--module-name")
  if (/(shell|command|raw)$/.test(module) && !has("-C", "--check"))
    for (const source of values("-a", "--args")) shell.forkRemote().runSource(source)
}

export const remotes: Programs = {
  ansible,
  "gcloud vagrant heroku fly flyctl": platform,
  ssh,
  "docker podman nerdctl docker-compose podman-compose": docker,
  "kubectl oc k": kubectl
}
