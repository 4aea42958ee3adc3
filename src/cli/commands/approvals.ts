import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import type { ApprovalRequest } from "../../domain/approvals/request.ts"
import { Failure } from "../exit.ts"
import { optional, toggle } from "../flags.ts"
import { requestInFull } from "../output/receipts.ts"
import { printOnChange } from "../output/watch.ts"
import { print, storeLabel } from "../root.ts"
import { inStore } from "../store.ts"

export const approvals = Command.make(
  "approvals",
  { watch: toggle("watch", "Keep it up to date. With --json, print a line for each change") },
  Effect.fnUntraced(
    function* ({ watch }) {
      const label = yield* storeLabel
      const render = (requests: ReadonlyArray<ApprovalRequest>) =>
        requests.length === 0
          ? `No call is waiting for approval in ${label}.`
          : [
              ...requests.map((request) => requestInFull(request)),
              "Decide with `breakwater approve ID` or `breakwater reject ID --reason TEXT`."
            ].join("\n\n")
      if (watch) return yield* printOnChange(Fleet.approvals, render)
      const requests = yield* Fleet.approvals
      yield* print(requests, () => render(requests))
    },
    (command) => inStore(command)
  )
).pipe(Command.withDescription("Show the tool calls that wait for a person"))

const decisionCommand = <Name extends "approve" | "reject">(name: Name, done: string, reasonDescription: string) =>
  Command.make(
    name,
    {
      id: Argument.String("id").pipe(Argument.withDescription("The request's id, from `breakwater approvals`")),
      reason: optional(Flag.String("reason"), "TEXT", reasonDescription),
      by: optional(Flag.String("by"), "NAME", "Who decides, for the receipt. By default your user name")
    },
    Effect.fnUntraced(
      function* ({ id, ...answer }) {
        const label = yield* storeLabel
        const request = yield* Effect.catchTag(
          (name === "approve" ? Fleet.approve : Fleet.reject)(id, answer),
          "NotPending",
          ({ state, message }) =>
            Effect.fail(
              new Failure({
                exit: "unknown",
                message: state === "unknown" ? `${message} The store is ${label}.` : message
              })
            )
        )
        yield* print(request, () => `${requestInFull(request, false)}\n\n${done}`)
      },
      (command) => inStore(command)
    )
  )

export const approve = decisionCommand(
  "approve",
  "Approved. This call can now run, once.",
  "A note for the receipt"
).pipe(Command.withDescription("Let a waiting tool call run, once"))

export const reject = decisionCommand("reject", "Rejected.", "Why. The agent's model is told it").pipe(
  Command.withDescription("Refuse a waiting tool call"),
  Command.withExamples([{ command: 'breakwater reject 3f9a1c0be2d4 --reason "back the table up first"' }])
)
