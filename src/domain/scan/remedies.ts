/** The ways in which a construct can be guarded. In a fix, `$` stands for the construct's name. */

export interface Remedy {
  readonly fix: string
  /** The option that takes a guarded fetch. */
  readonly fetchAt?: string
  /** The option that takes a guarded client or model, or `""` for the first argument. */
  readonly modelAt?: string
  /** For a framework that is not passed a client: the packages whose clients it uses. */
  readonly clientsFrom?: RegExp
  readonly isPatchable?: boolean
  readonly usesHttpClient?: boolean
}

const nest = (path: string, value: string) => path.split(".").reduceRight((inner, key) => `{ ${key}: ${inner} }`, value)

export const fetchAt = (path: string, fetch = "shield.fetch"): Remedy => ({
  fix: `$(${nest(path, fetch)})`,
  fetchAt: path
})

export const modelAt = (path: string, model: string): Remedy => ({
  fix: path ? `$(${nest(path, model)})` : `$(${model}, MODEL)`,
  modelAt: path
})

export const patchable: Remedy = { ...fetchAt("fetch"), isPatchable: true }

export const patchOnly: Remedy = { fix: "shield.patch($())", isPatchable: true }

/** LangChain can queue a call and run it in another caller's context, which would mislead `shield.fetch`. */
export const langChainFetchAt = (option: string): Remedy => fetchAt(`${option}.fetch`, "session.fetch")

/** For clients that the guarded fetch cannot meter, or that accept no fetch. */
export const step: Remedy = { fix: "await session.step((signal) => CALL, { maxUsd: 0.5 })" }

export const effectClient: Remedy = {
  fix: "Layer.provide(layerGuardedClient.pipe(Layer.provide(FetchHttpClient.layer)))",
  usesHttpClient: true
}

export const statusCheck: Remedy = { fix: 'subprocess.run(["breakwater", "status", "AGENT", "--check"], check=True)' }
