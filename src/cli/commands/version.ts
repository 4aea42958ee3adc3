import * as Command from "effect/cli/Command"
import manifest from "../../../package.json" with { type: "json" }
import { print } from "../root.ts"

export const VERSION = manifest.version

export const version = Command.make("version", {}, () =>
  print({ version: VERSION }, () => `breakwater v${VERSION}`)
).pipe(Command.withDescription("Print the version"))
