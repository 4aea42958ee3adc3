/** Reads a PostgreSQL URL and the PG* variables as libpq does. What cannot be honoured is refused, never ignored. */
import { invalid } from "../../domain/options/validation.ts"
import { inQuotes } from "../../domain/util/text.ts"

interface Keyword {
  readonly variable?: string
  /** The values that can be honoured. By default any. */
  readonly values?: RegExp
  readonly advice?: string
}

const WHOLE_NUMBER = /^\d{1,9}$/
const NONE = /^$/
const ONE_HOST = { values: /^[^,]*$/, advice: "Give one host, such as a load balancer in front of them" }
const TLS_VERSION = { values: /^TLSv1(\.[123])?$/, advice: "Give a version such as TLSv1.2" }

const keywords = {
  host: { variable: "PGHOST", ...ONE_HOST },
  hostaddr: { variable: "PGHOSTADDR", ...ONE_HOST },
  port: { variable: "PGPORT", values: /^\d{1,5}$/, advice: "Give one port number" },
  dbname: { variable: "PGDATABASE" },
  user: { variable: "PGUSER" },
  password: { variable: "PGPASSWORD" },
  passfile: { variable: "PGPASSFILE" },
  options: { variable: "PGOPTIONS" },
  application_name: { variable: "PGAPPNAME" },
  fallback_application_name: {},
  connect_timeout: { variable: "PGCONNECT_TIMEOUT", values: WHOLE_NUMBER, advice: "Give whole seconds" },
  sslmode: {
    variable: "PGSSLMODE",
    values: /^(disable|allow|prefer|no-verify|require|verify-ca|verify-full)$/,
    advice: "Give disable, allow, prefer, no-verify, require, verify-ca or verify-full"
  },
  sslrootcert: { variable: "PGSSLROOTCERT" },
  sslcrl: { variable: "PGSSLCRL" },
  sslcert: { variable: "PGSSLCERT" },
  sslkey: { variable: "PGSSLKEY" },
  sslpassword: {},
  ssl_min_protocol_version: { variable: "PGSSLMINPROTOCOLVERSION", ...TLS_VERSION },
  ssl_max_protocol_version: { variable: "PGSSLMAXPROTOCOLVERSION", ...TLS_VERSION },

  // These change nothing here. A store finds dead connections by itself, speaks UTF-8, and can only write to a primary.
  keepalives: { values: WHOLE_NUMBER },
  keepalives_idle: { values: WHOLE_NUMBER },
  keepalives_interval: { values: WHOLE_NUMBER },
  keepalives_count: { values: WHOLE_NUMBER },
  tcp_user_timeout: { values: WHOLE_NUMBER },
  client_encoding: {},
  sslcompression: {},
  target_session_attrs: { variable: "PGTARGETSESSIONATTRS", values: /^(any|read-write|primary)$/ },

  // The driver lacks these features, so they pass only with a value that does not demand them.
  channel_binding: {
    variable: "PGCHANNELBINDING",
    values: /^(disable|prefer)$/,
    advice: "Remove it, and use sslmode=verify-full to prove who the server is"
  },
  gssencmode: { variable: "PGGSSENCMODE", values: /^(disable|prefer)$/ },
  sslnegotiation: { variable: "PGSSLNEGOTIATION", values: /^postgres$/ },
  sslcertmode: { variable: "PGSSLCERTMODE", values: /^allow$/ },
  sslsni: { variable: "PGSSLSNI", values: /^1$/ },
  sslcrldir: { variable: "PGSSLCRLDIR", values: NONE, advice: "Give one file as sslcrl" },
  require_auth: { variable: "PGREQUIREAUTH", values: NONE },
  requirepeer: { variable: "PGREQUIREPEER", values: NONE },
  service: { variable: "PGSERVICE", values: NONE, advice: "Put the service's settings in the URL" }
} satisfies Record<string, Keyword>

export type PostgresParameters = { readonly [Name in keyof typeof keywords]?: string }

/** Other spellings of `sslmode`. */
const aliases: Record<string, string> = {
  "ssl=true": "require",
  "ssl=1": "require",
  "ssl=false": "disable",
  "ssl=0": "disable",
  "requiressl=1": "require",
  "requiressl=0": "prefer"
}

const URI =
  /^\s*\w+:\/\/(?:(?<user>[^:/?]*)(?::(?<password>[^/?]*))?@)?(?:\[(?<address>[^\]]+)\]|(?<host>[^:/?@]*))(?::(?<port>\d*))?(?:\/(?<dbname>[^?]*?))?(?:\?(?<query>.*?))?\s*$/s

const malformed = () =>
  invalid("store", "its URL is malformed. It takes one host, and a password's special characters need percent-encoding")

const decode = (text: string): string => {
  try {
    return decodeURIComponent(text)
  } catch {
    throw malformed()
  }
}

const parameterOf = (pair: string): [name: string, value: string] => {
  const alias = aliases[pair.toLowerCase()]
  if (alias) return ["sslmode", alias]
  const [, name, value] = /^(\w+)=(.*)$/s.exec(pair) ?? []
  if (name === undefined || value === undefined) throw malformed()
  if (!Object.hasOwn(keywords, name))
    throw invalid("store", `its URL has the parameter ${inQuotes(name)}, which Breakwater does not understand`)
  // `URLSearchParams` writes the space in "-c name=value" as a plus sign.
  return [name, decode(name === "options" ? value.replaceAll("+", " ") : value)]
}

const inUrl = (url: string): Record<string, string> => {
  const parts = URI.exec(url)?.groups
  if (!parts) throw malformed()
  const { query = "", address, ...named } = parts
  // An @ further on means that a password has been cut short at a slash or a question mark.
  if (named.user === undefined && /^[^=]*@/.test(url)) throw malformed()
  return Object.fromEntries([
    ...Object.entries({ ...named, host: address ?? named.host }).map(([name, value = ""]) => [name, decode(value)]),
    ...query.split("&").filter(Boolean).map(parameterOf)
  ])
}

/** A variable fills in what the URL leaves out. */
export const postgresParameters = (url: string, variables = process.env): PostgresParameters => {
  const given = inUrl(url)
  const parameters: Record<string, string> = {}
  for (const [name, { variable, values, advice = "Remove it" }] of Object.entries<Keyword>(keywords)) {
    // A `.env` file may leave a carriage return.
    const value = given[name] || (variable && variables[variable]?.replace(/\r$/, ""))
    if (!value) continue
    if (values && !values.test(value))
      throw invalid("store", `${given[name] ? name : variable}=${inQuotes(value)} is not supported. ${advice}`)
    parameters[name] = value
  }
  if (variables.PGREQUIRESSL?.startsWith("1")) parameters.sslmode ??= "require"
  if (parameters.sslrootcert === "system" && (parameters.sslmode ??= "verify-full") !== "verify-full")
    throw invalid("store", "sslrootcert=system needs sslmode=verify-full")
  return parameters
}
