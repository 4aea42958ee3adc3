/** Turns libpq's parameters, and the files that they name, into the driver's settings. */
import { existsSync, readFileSync, statSync } from "node:fs"
import { isIP, type NetConnectOpts } from "node:net"
import { homedir, userInfo } from "node:os"
import { join } from "node:path"
import type { ConnectionOptions, SecureVersion } from "node:tls"
import type { PgClientConfig } from "@effect/sql-pg/PgClient"
import * as Redacted from "effect/Redacted"
import { absolutePath, fromEnvironment } from "../environment.ts"
import type { PostgresParameters } from "../store/postgresUrl.ts"

export interface Login {
  readonly address: NetConnectOpts
  readonly config: PgClientConfig
  /** With and without TLS, in the order in which to try them. */
  readonly transports: ReadonlyArray<ConnectionOptions | false>
}

const isWindows = process.platform === "win32"

const inUserFolder = (name: string): string =>
  isWindows ? join(fromEnvironment("APPDATA") ?? homedir(), "postgresql", name) : join(homedir(), ".postgresql", name)

/** A file that is named must exist. The default one need not. */
const read = (given: string | undefined, defaultName: string): Buffer | undefined => {
  const path = given ? absolutePath(given) : inUserFolder(defaultName)
  return given || existsSync(path) ? readFileSync(path) : undefined
}

const tlsOf = (parameters: PostgresParameters, host: string): ConnectionOptions => {
  const { sslmode = "prefer", sslrootcert } = parameters
  const ca = sslrootcert === "system" ? undefined : read(sslrootcert, "root.crt")
  const cert = read(parameters.sslcert, "postgresql.crt")
  return {
    host,
    servername: isIP(host) ? undefined : host,
    ca,
    crl: read(parameters.sslcrl, "root.crl"),
    cert,
    key: cert && read(parameters.sslkey, "postgresql.key"),
    passphrase: parameters.sslpassword,
    minVersion: parameters.ssl_min_protocol_version as SecureVersion | undefined,
    maxVersion: parameters.ssl_max_protocol_version as SecureVersion | undefined,
    // Unlike in libpq, `require` verifies the certificate even with no root given.
    rejectUnauthorized: sslmode !== "no-verify" && (ca !== undefined || !["allow", "prefer"].includes(sslmode)),
    // A public authority signs for anyone, so the name may go unchecked only under a root of the user's own.
    ...(ca && sslmode !== "verify-full" && { checkServerIdentity: () => undefined })
  }
}

/** Each line is `host:port:database:user:password`. A file that others can read is not used. */
const passwordFromFile = (given: string | undefined, wanted: ReadonlyArray<string>): string | undefined => {
  const path = given ? absolutePath(given) : isWindows ? inUserFolder("pgpass.conf") : join(homedir(), ".pgpass")
  if (!existsSync(path) || (!isWindows && statSync(path).mode & 0o077)) return undefined
  const unescape = (field: string | undefined) => field?.replace(/\\(.)/g, "$1")
  const entry = readFileSync(path, "utf8")
    .split(/\r?\n/)
    .map((line) => line.match(/(\\.|[^:\\])+/g) ?? [])
    .find((fields) => wanted.every((value, index) => fields[index] === "*" || unescape(fields[index]) === value))
  return unescape(entry?.[wanted.length])
}

/** Throws if a file cannot be read. */
export const loginOf = (parameters: PostgresParameters): Login => {
  const { hostaddr, host = hostaddr ?? "localhost", port = "5432", sslmode = "prefer", connect_timeout } = parameters
  const { user = fromEnvironment("USER") ?? userInfo().username, dbname = user } = parameters
  const isSocket = !hostaddr && host.startsWith("/")
  const password =
    parameters.password ?? passwordFromFile(parameters.passfile, [isSocket ? "localhost" : host, port, dbname, user])
  const tls = !isSocket && sslmode !== "disable" && tlsOf(parameters, host)
  return {
    address: isSocket
      ? { path: `${host}/.s.PGSQL.${port}` }
      : { host: hostaddr ?? host, port: Number(port), noDelay: true },
    config: {
      username: user,
      database: dbname,
      password: password === undefined ? undefined : Redacted.make(password),
      startupOptions: parameters.options,
      applicationName: parameters.application_name ?? parameters.fallback_application_name ?? "breakwater",
      connectTimeout: connect_timeout === undefined ? undefined : Number(connect_timeout) * 1000 || Infinity
    },
    transports: tls && sslmode === "prefer" ? [tls, false] : tls && sslmode === "allow" ? [false, tls] : [tls]
  }
}
