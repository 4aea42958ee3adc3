import * as Context from "effect/Context"
import type { Current } from "./Step.ts"

/** Being inside a session. Only a session provides it, so a step outside any session is a type error. */
export class Session extends Context.Service<Session, Current>()("breakwater/Session") {}
