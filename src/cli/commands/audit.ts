import canonicalize from "canonicalize"
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Console from "effect/Console"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Fleet from "../../adapters/Fleet.ts"
import { exactData } from "../../domain/approvals/exact.ts"
import { openCheckpoint } from "../../domain/log/checkpoint.ts"
import { failed } from "../../domain/log/errors.ts"
import { formatProof } from "../../domain/log/exportFiles.ts"
import { provesConsistency } from "../../domain/log/merkle.ts"
import { matchesDigest } from "../../domain/log/proof.ts"
import { receiptTypes } from "../../domain/log/receipt.ts"
import { checkExtends } from "../../domain/log/verify.ts"
import { visible } from "../../domain/util/text.ts"
import { parseJson } from "../../domain/wire/json.ts"
import { readKey } from "../../layers/audit/keyFiles.ts"
import { Audit } from "../../services/Audit.ts"
import { exportLog } from "../audit/export.ts"
import { signedState } from "../audit/state.ts"
import { trustFlags, readTrustFlags } from "../audit/trust.ts"
import { usage } from "../exit.ts"
import { optional, toggle } from "../flags.ts"
import { plural } from "../output/format.ts"
import { receiptInFull, receiptsTable } from "../output/receipts.ts"
import { print, storeLabel } from "../root.ts"
import { inStore } from "../store.ts"

const receipt = Argument.String("receipt").pipe(Argument.withDescription("Its id, or its number in `audit list`"))

const list = Command.make(
  "list",
  {
    agent: optional(Flag.String("agent"), "NAME", "Only this agent's"),
    type: optional(Flag.Literals("type", receiptTypes), "TYPE", "Only this type"),
    outcome: optional(Flag.String("outcome"), "WORD", "Only this outcome, such as deny or approved"),
    tool: optional(Flag.String("tool"), "NAME", "Only those about this tool"),
    stopped: toggle("stopped", "Only steps that were stopped or cut off"),
    shadow: toggle("shadow", "Only steps that shadow mode would have stopped"),
    before: optional(Flag.Int("before"), "N", "Only those before this number"),
    limit: optional(Flag.Int("limit"), "N", "How many. By default the last 50")
  },
  Effect.fnUntraced(
    function* (query) {
      const [receipts, label] = [(yield* Fleet.receipts(query)).toReversed(), yield* storeLabel]
      yield* print(receipts, () => (receipts.length > 0 ? receiptsTable(receipts) : `No such receipts in ${label}.`))
    },
    (command) => inStore(command)
  )
).pipe(Command.withDescription("List the latest receipts"))

const show = Command.make(
  "show",
  { receipt },
  Effect.fnUntraced(
    function* ({ receipt }) {
      const { receipt: own, chain } = yield* Audit.use((audit) => audit.chain(receipt))
      yield* print(
        { ...own, chain },
        () => `${receiptInFull(own)}${chain.length > 1 ? `\n\n${receiptsTable(chain)}` : ""}`
      )
    },
    (command) => inStore(command)
  )
).pipe(Command.withDescription("Show a receipt, and the chain that it is part of"))

const prove = Command.make(
  "prove",
  {
    receipt,
    args: optional(Flag.String("args"), "JSON", "Also prove, and so disclose, that the call had these arguments")
  },
  Effect.fnUntraced(
    function* ({ receipt, args }) {
      const { salt, ...proof } = yield* Audit.use((audit) => audit.prove(receipt))
      const given =
        args === undefined
          ? []
          : [parseJson(args), args].flatMap((value) => (value === undefined ? [] : [value, [value]]))
      const opening = given
        .map((value) => ({ args: exactData(value) ?? null, salt: salt ?? "" }))
        .find((each) => matchesDigest(each, JSON.parse(proof.leaf)))
      if (args !== undefined && !opening)
        return yield* failed(
          salt
            ? `Those are not the arguments of receipt ${proof.index}.`
            : `Receipt ${proof.index} is not the decision on a tool call.`
        )
      yield* Console.log(formatProof(proof, opening && canonicalize(opening)).trimEnd())
    },
    (command) => inStore(command)
  )
).pipe(
  Command.withDescription("Print the proof of one receipt, for `breakwater verify`"),
  Command.withExamples([{ command: "breakwater audit prove 42 > 42.tlog-proof" }])
)

const key = Command.make(
  "key",
  {},
  Effect.fnUntraced(
    function* () {
      const { key, problem, size } = yield* signedState({ start: true })
      if (problem) yield* Console.error(`This is the store's word for the key. ${problem}`)
      // Warn about an empty log, because the user may have named the wrong store.
      if (size === 0 && process.stderr.isTTY) yield* Console.error(`There are no receipts in ${yield* storeLabel} yet.`)
      yield* Console.log(visible(key))
    },
    (command) => inStore(command)
  )
).pipe(Command.withDescription("Print the verifier key, to give to an auditor"))

const checkpoint = Command.make(
  "checkpoint",
  trustFlags,
  Effect.fnUntraced(
    function* (trust) {
      const { checkpoint } = yield* signedState()
      if ((trust.key ?? trust.since) !== undefined) {
        const { trusted, earlier } = yield* readTrustFlags(trust)
        const now = openCheckpoint(checkpoint, trusted)
        const proof = yield* Audit.use((audit) => audit.proveConsistency(earlier?.size ?? 0, now.size))
        if (earlier) checkExtends(now, earlier, earlier.size === 0 || provesConsistency(earlier, now, proof))
      }
      yield* Console.log(checkpoint.trimEnd().split("\n").map(visible).join("\n"))
    },
    (command) => inStore(command)
  )
).pipe(
  Command.withDescription(
    "Print the latest checkpoint, to keep elsewhere. With --since, fail unless it extends that one"
  )
)

const folder = Argument.String("dir").pipe(Argument.withDescription("A folder that is new or empty"))

const exportCommand = Command.make("export", { folder }, ({ folder }) => inStore(exportLog(folder))).pipe(
  Command.withDescription("Write the whole log and its checkpoint to a folder, for `breakwater verify`")
)

/** A time must have a zone. JavaScript would read a time without one as local, but a plain date as UTC. */
const dateFlag = Flag.filterMap(
  Flag.String("before"),
  (text) =>
    /^\d{4}-\d\d-\d\d(T.+(Z|[+-]\d\d:\d\d))?$/.test(text) &&
    new Date(text.slice(0, 10)).toJSON()?.startsWith(text.slice(0, 10))
      ? Option.liftPredicate(Date.parse(text), Number.isFinite)
      : Option.none(),
  () => "a date such as 2027-01-31, or a time such as 2027-01-31T12:00Z"
)

const ageFlag = Flag.filterMap(
  Flag.String("older-than"),
  (text) =>
    /^\d/.test(text)
      ? Option.map(Duration.fromInput(text.replace(/^(\d+)d$/, "$1 days") as Duration.Input), Duration.toMillis)
      : Option.none(),
  () => 'a time such as "90 days"'
)

const prune = Command.make(
  "prune",
  {
    before: optional(dateFlag, "DATE", "Erase those from before this day, in UTC"),
    olderThan: optional(ageFlag, "TIME", 'Erase those older than this, such as "90 days"')
  },
  Effect.fnUntraced(
    function* ({ before, olderThan }) {
      if ((before === undefined) === (olderThan === undefined)) return yield* usage("Give --before or --older-than.")
      const pruned = yield* Audit.use((audit) => audit.prune(before ?? Math.floor(Date.now() - olderThan!)))
      yield* print({ pruned }, () =>
        pruned > 0
          ? `Erased ${plural(pruned, "receipt")}. Their hashes stay, so the log still verifies.`
          : "No receipt is that old."
      )
    },
    (command) => inStore(command)
  )
).pipe(Command.withDescription("Erase old receipts for good. Export first, to keep them"))

const rotate = Command.make(
  "rotate",
  {
    to: optional(Flag.String("to"), "FILE", "An Ed25519 private key in PEM. By default a new one is made"),
    lost: toggle("lost", "Go ahead without the old key. The log will say so")
  },
  Effect.fnUntraced(
    function* ({ to, lost }) {
      const { size, key: old } = yield* Audit.use((audit) => audit.state())
      if (size === 0 && old === null) return yield* failed(`There is no log in ${yield* storeLabel} yet.`)
      const key = yield* Audit.use((audit) => audit.rotate({ to: to === undefined ? undefined : readKey(to), lost }))
      const next = to === undefined ? "" : " Set BREAKWATER_SIGNING_KEY to the new private key wherever agents run."
      yield* Console.error(
        `The log has a new key. Give it to your auditors, who give the old one to --since-key for earlier checkpoints.${next}`
      )
      yield* Console.log(visible(key))
    },
    (command) => inStore(command)
  )
).pipe(Command.withDescription("Change the signing key, and print the new verifier key"))

export const audit = Command.make("audit").pipe(
  Command.withDescription("List, prove, export or prune the signed receipts"),
  Command.withSubcommands([list, show, prove, key, checkpoint, exportCommand, prune, rotate])
)
