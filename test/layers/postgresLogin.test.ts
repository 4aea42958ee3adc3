/** A real server, with TLS and passwords. Its `pg_hba.conf` lets each role in by one way only. */
import { execFileSync } from "node:child_process"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createShield } from "breakwater/promise"
import { Client } from "pg"
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest"
import { serverFolder, startCluster } from "../support/postgres.ts"
import { startProxy } from "../support/proxy.ts"
import { begin, costing } from "../support/steps.ts"
import { emptyPostgres } from "../support/stores.ts"

const folder = mkdtempSync(join(tmpdir(), "breakwater-tls-"))
afterAll(() => rmSync(folder, { recursive: true }))

const certificate = (name) => {
  const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)]
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name}`.split(" ")
  execFileSync("openssl", [...request, "-out", cert, "-keyout", key], { stdio: "ignore" })
  return { cert, key }
}

const connect = async (store, variables = {}) => {
  for (const [name, value] of Object.entries({ HOME: folder, ...variables })) vi.stubEnv(name, value)
  await using shield = createShield({ store })
  return await shield.status().then(
    () => "ok",
    ({ message }) => message
  )
}

it.each([
  ["?sslmod=require", {}, 'the parameter "sslmod"'],
  ["?ssl=yes", {}, 'the parameter "ssl"'],
  ["?sslmode=required", {}, 'sslmode="required" is not supported'],
  ["?channel_binding=require", {}, "use sslmode=verify-full"],
  ["?host=127.0.0.1,127.0.0.2", {}, "Give one host"],
  ["?sslrootcert=system&sslmode=prefer", {}, "needs sslmode=verify-full"],
  ["", { PGGSSENCMODE: "require" }, 'PGGSSENCMODE="require" is not supported']
])("refuses %s %o before it connects", (query, variables, message) =>
  expect(connect(`postgres://127.0.0.1/fleet${query}`, variables)).rejects.toThrow(message)
)

describe.skipIf(!serverFolder)("a server with TLS", { tags: "postgres" }, () => {
  let cluster, port, server, client
  const at = (user, query = "", host = "127.0.0.1") => `postgres://${user}@${host}:${port}/postgres?${query}`

  beforeAll(async () => {
    ;[server, client] = [certificate("localhost"), certificate("holder")]
    cluster = await startCluster({
      "server.crt": readFileSync(server.cert),
      "server.key": readFileSync(server.key),
      "clients.crt": readFileSync(client.cert),
      "postgresql.auto.conf": "ssl = on\nssl_ca_file = 'clients.crt'",
      "pg_hba.conf": `
        host all postgres all trust
        hostssl all tls all trust
        hostnossl all plain all trust
        hostssl all holder all cert
        host all secret all scram-sha-256`
    })
    port = new URL(cluster.url).port
    const admin = await new Client(cluster.url).connect()
    await admin.query("CREATE USER tls; CREATE USER plain; CREATE USER holder; CREATE USER secret PASSWORD 'a+b:c'")
    await admin.end()
    return () => cluster[Symbol.asyncDispose]()
  })

  it("gets TLS by every spelling, and by default", async () => {
    const root = `sslrootcert=${server.cert}`
    for (const query of ["", "sslmode=allow", "sslmode=no-verify", `ssl=true&${root}`, `sslmode=verify-ca&${root}`])
      expect([query, await connect(at("tls", query))]).toEqual([query, "ok"])
    expect(
      await connect(at("tls", "hostaddr=127.0.0.1", "localhost"), {
        PGSSLMODE: "verify-full",
        PGSSLROOTCERT: server.cert
      })
    ).toBe("ok")
  })

  it("goes without TLS only where that is allowed", async () => {
    expect(await connect(at("plain"))).toBe("ok")
    expect(await connect(at("plain", `ssl=true&sslrootcert=${server.cert}`))).toContain("no pg_hba.conf entry")
    expect(await connect(at("plain", "sslmode=disable"), { PGSSLMODE: "require" })).toBe("ok")
  })

  it("is refused if its certificate is not the one expected", async () => {
    expect(await connect(at("postgres", "ssl=true"))).toMatch(/self-signed.*sslrootcert/)
    expect(await connect(at("postgres", `sslrootcert=${client.cert}`))).toContain("self-signed")
    expect(await connect(at("postgres", `sslmode=verify-full&sslrootcert=${server.cert}`))).toContain("does not match")
    expect(await connect(at("postgres", "sslrootcert=missing.pem"))).toContain("missing.pem")
  })

  it("takes a client's certificate", async () => {
    expect(await connect(at("holder"))).toContain("client certificate")
    expect(await connect(at("holder", `sslcert=${client.cert}&sslkey=${client.key}`))).toBe("ok")
  })

  it("takes a password from the URL, else the variable, else the password file", async () => {
    expect(await connect(at("secret"))).toMatch(/password/i)
    const lines = ["# mine", "*:1:*:secret:wrong", String.raw`127.0.0.1:*:postgres:secret:a+b\:c`]
    writeFileSync(join(folder, ".pgpass"), lines.join("\r\n"), { mode: 0o600 })
    expect(await connect(at("secret"))).toBe("ok")
    expect(await connect(at("secret"), { PGPASSWORD: "wrong" })).toContain("password authentication failed")
    expect(await connect(at("secret", "password=a+b:c"))).toBe("ok")
    const variables = { PGHOST: "127.0.0.1", PGPORT: port, PGUSER: "secret", PGDATABASE: "postgres" }
    expect(await connect("postgres://", { ...variables, PGPASSWORD: "a+b:c" })).toBe("ok")
  })

  it.each(["disable", "no-verify"])("replaces connections that were dropped with no reset (%s)", async (mode) => {
    const proxy = await startProxy(at("postgres", `sslmode=${mode}`))
    await using shield = createShield({ store: proxy.store })
    await shield.session({ agent: mode }, async (session) => {
      await Promise.all([shield.status(), session.step(() => {}, costing(1))])
      proxy.forgetAll()
      await session.step(() => {}, costing(1))
    })
    expect(await shield.statusOf(mode)).toMatchObject({ spentUsd: 2, heldUsd: 0 })
  })

  it("is refused where TLS is required and the server has none", async () => {
    await using plain = await startCluster()
    expect(await connect(`${plain.url}?ssl=true`)).toContain("does not support TLS")
    expect(await connect(plain.url, { PGSSLMODE: "require" })).toContain("does not support TLS")
  })
})

it("does not take a slow query for a dead connection", { tags: "postgres" }, async () => {
  const { open, store, query } = await emptyPostgres()
  const proxy = await startProxy(store)
  const shield = open({ store: proxy.store })
  await (await begin(shield, "a", 1)).finish()
  const locked = query("BEGIN; LOCK breakwater_spend; SELECT pg_sleep(1.3); COMMIT")
  const before = [...proxy.sockets]
  await Promise.all([shield.report(), locked])
  expect(before.filter(({ destroyed }) => destroyed)).toEqual([])
})
