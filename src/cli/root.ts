/** What every command shares: the choice of a store, and that between text and JSON. */
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { visible } from "../domain/util/text.ts"
import { locate } from "../layers/store/location.ts"
import { optional, toggle } from "./flags.ts"

export const root = Command.make("breakwater").pipe(
  Command.withDescription("Budgets, a kill switch and a tool-call firewall for AI agents."),
  Command.withSharedFlags({
    store: optional(
      Flag.String("store"),
      "STORE",
      "A SQLite file, a postgres:// URL or a gateway's. By default BREAKWATER_STORE, or a file in your state folder"
    ),
    json: toggle("json", "Print JSON")
  })
)

export const storeLabel = Effect.map(root, ({ store }) => visible(locate(store).label))

/** `JSON.stringify` escapes only some terminal control characters, so `visible` escapes the rest. */
export const toJson = (value: unknown, indent = 0): string =>
  JSON.stringify(value, null, indent).split("\n").map(visible).join("\n")

export const print = (value: unknown, text: () => string) =>
  Effect.flatMap(root, ({ json }) => Console.log(json ? toJson(value, 2) : text()))
