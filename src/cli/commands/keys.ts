import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { roles } from "../../domain/access/key.ts"
import { checkAgent } from "../../domain/fleet/options.ts"
import { periods } from "../../domain/fleet/window.ts"
import { inQuotes, visible } from "../../domain/util/text.ts"
import { fromEnvironment } from "../../layers/environment.ts"
import { createKey, listKeys, revokeKey } from "../../layers/fleet/keys.ts"
import { FleetParts } from "../../layers/fleet/parts.ts"
import { storedWebhookSecret } from "../../layers/notices/webhookSecret.ts"
import { Failure, usage } from "../exit.ts"
import { optional } from "../flags.ts"
import { count, time } from "../output/format.ts"
import { table } from "../output/table.ts"
import { print, storeLabel } from "../root.ts"
import { inStore } from "../store.ts"

const onStore = <A, E, R>(command: (fleet: FleetParts) => Effect.Effect<A, E, R>) =>
  inStore(
    Effect.flatMap(Effect.serviceOption(FleetParts), (fleet): Effect.Effect<A, E | Failure, R> =>
      Option.isSome(fleet)
        ? command(fleet.value)
        : usage("Keys are kept on the gateway's own store. Name that with --store.")
    )
  )

const create = Command.make(
  "create",
  {
    role: Flag.Literals("role", roles).pipe(
      Flag.withDescription("An agent spends, an approver reads and decides, and an admin does all")
    ),
    agent: optional(Flag.String("agent"), "NAME", "The agent that an agent's key acts as"),
    accounts: Flag.String("account").pipe(
      Flag.withMetavar("NAME"),
      Flag.withDescription(
        "A shared account or nested agent that it may name too. It can be repeated, and can end in *"
      ),
      Flag.atMost(100)
    ),
    name: optional(Flag.String("name"), "TEXT", "Who holds it, for receipts"),
    quota: optional(
      Flag.filter(
        Flag.Int("quota"),
        (quota) => quota >= 0,
        () => "0 or more"
      ),
      "N",
      "How many decisions it may have"
    ),
    per: optional(Flag.Literals("per", periods), "PERIOD", "The quota's window, in UTC. By default life")
  },
  Effect.fnUntraced(function* ({ quota, per, ...grant }) {
    const { role, agent, accounts, name } = grant
    if (role === "agent" && agent === undefined) return yield* usage("An agent's key needs --agent NAME.")
    if (role !== "agent" && (agent ?? accounts[0]) !== undefined)
      return yield* usage(`An ${role}'s key is for the whole fleet, so it takes no --agent or --account.`)
    if (per !== undefined && quota === undefined) return yield* usage("--per needs --quota.")
    for (const each of [agent, name, ...accounts]) if (each !== undefined) checkAgent(each)
    const limit = quota === undefined ? undefined : { decisions: quota, per: per ?? ("life" as const) }
    const { key, secret } = yield* onStore((fleet) => createKey(fleet, { ...grant, quota: limit }))
    yield* print({ id: key.id, key: secret }, () => secret)
    if (process.stderr.isTTY) yield* Console.error(`Keep it now: only its hash is stored. Its id is ${key.id}.`)
  })
).pipe(
  Command.withDescription("Make a key, and print it once"),
  Command.withExamples([{ command: "breakwater keys create --role agent --agent researcher" }])
)

const list = Command.make(
  "list",
  {},
  Effect.fnUntraced(function* () {
    const [keys, label] = [yield* onStore(listKeys), yield* storeLabel]
    yield* print(keys, () =>
      keys.length === 0
        ? `No keys in ${label} yet. \`breakwater keys create\` makes one.`
        : table<(typeof keys)[number]>(
            [
              { title: "ID", cell: ({ id }) => visible(id) },
              { title: "ROLE", cell: ({ role }) => role },
              { title: "AGENT", cell: ({ agent, accounts }) => visible([agent ?? [], accounts].flat().join(" + ")) },
              { title: "NAME", cell: ({ name = "" }) => visible(name) },
              {
                title: "QUOTA",
                cell: ({ quota, used = 0 }) =>
                  quota
                    ? `${count(used)} of ${count(quota.decisions)}${quota.per === "life" ? "" : ` per ${quota.per}`}`
                    : ""
              },
              {
                title: "STATE",
                cell: ({ createdAt, revokedAt }) =>
                  visible(revokedAt ? `revoked ${time(revokedAt)}` : `made ${time(createdAt)}`)
              }
            ],
            keys
          )
    )
  })
).pipe(Command.withDescription("List the keys, without their secrets"))

const revoke = Command.make(
  "revoke",
  { given: Argument.String("id").pipe(Argument.withDescription("The key's id, or the key itself")) },
  Effect.fnUntraced(function* ({ given }) {
    const id = given
      .trim()
      .toLowerCase()
      .replace(/^bw_([^_]*).*/s, "$1")
    const key = yield* onStore((fleet) => revokeKey(fleet, id))
    if (!key)
      return yield* new Failure({
        exit: "unknown",
        message: `There is no key ${inQuotes(id.slice(0, 8))} in ${yield* storeLabel}.`
      })
    yield* print({ id, revoked: true }, () =>
      key.revokedAt ? `The key ${id} was already revoked.` : `Revoked the key ${id}. No gateway takes it now.`
    )
  })
).pipe(Command.withDescription("Stop a key from working, on every gateway"))

const webhook = Command.make(
  "webhook",
  {},
  Effect.fnUntraced(function* () {
    const secret = fromEnvironment("BREAKWATER_WEBHOOK_SECRET") ?? (yield* onStore(storedWebhookSecret))
    yield* print({ secret }, () => secret)
  })
).pipe(Command.withDescription("Print the secret that a webhook's receiver verifies posts with"))

export const keys = Command.make("keys").pipe(
  Command.withDescription("Make, list or revoke the keys of a gateway"),
  Command.withSubcommands([create, list, revoke, webhook])
)
