/** Assembles the subcommands and runs the CLI. */
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as NodeServices from "@effect/platform-node/NodeServices"
import * as CliConfig from "effect/cli/CliConfig"
import * as CliOutput from "effect/cli/CliOutput"
import * as Command from "effect/cli/Command"
import * as GlobalFlag from "effect/cli/GlobalFlag"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import { approvals, approve, reject } from "./commands/approvals.ts"
import { audit } from "./commands/audit.ts"
import { budget } from "./commands/budget.ts"
import { check } from "./commands/check.ts"
import { demo } from "./commands/demo.ts"
import { hook } from "./commands/hook.ts"
import { keys } from "./commands/keys.ts"
import { kill } from "./commands/kill.ts"
import { mcp } from "./commands/mcp.ts"
import { policy } from "./commands/policy.ts"
import { prices } from "./commands/prices.ts"
import { remove } from "./commands/remove.ts"
import { replay } from "./commands/replay.ts"
import { report } from "./commands/report.ts"
import { revive } from "./commands/revive.ts"
import { run } from "./commands/run.ts"
import { scan } from "./commands/scan.ts"
import { serve } from "./commands/serve.ts"
import { status } from "./commands/status.ts"
import { verify } from "./commands/verify.ts"
import { version, VERSION } from "./commands/version.ts"
import { exitWith, presenter } from "./exit.ts"
import { root } from "./root.ts"

const [first, ...rest] = process.argv.slice(2)

const plainLogger = Logger.make(({ message }) => console.error([message].flat().join(" ")))

root.pipe(
  Command.withSubcommands([
    run,
    status,
    kill,
    revive,
    budget,
    remove,
    report,
    prices,
    approvals,
    approve,
    reject,
    audit,
    verify,
    serve,
    keys,
    check,
    policy,
    mcp,
    hook,
    replay,
    scan,
    demo,
    version
  ]),
  (command) =>
    Command.runWith(command, { version: VERSION })(first === "help" ? [...rest, "--help"] : process.argv.slice(2)),
  Effect.catchCause(exitWith),
  Effect.provide(
    Layer.mergeAll(
      NodeServices.layer,
      Logger.layer([plainLogger]),
      CliOutput.layerPresenter(presenter),
      CliConfig.layer({ builtIns: [GlobalFlag.Help, GlobalFlag.Version, GlobalFlag.Completions] })
    )
  ),
  NodeRuntime.runMain
)
