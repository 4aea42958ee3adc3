import * as Context from "effect/Context"
import type { Host } from "../domain/hosts/host.ts"
import { hostLookup } from "../domain/hosts/lookup.ts"

/** Describes the host at an address. Unless a layer's `hosts` option adds to them, it knows the built-in ones. */
export const Hosts = Context.Reference<(url: URL) => Host>("breakwater/Hosts", { defaultValue: hostLookup })
