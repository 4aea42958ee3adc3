import { EventEmitter } from "node:events"
import { expect, it } from "vitest"
import { exactData, pinned } from "../../src/domain/approvals/exact.ts"
import { linesOf } from "../../src/domain/approvals/lines.ts"
import { shown } from "../../src/domain/approvals/shown.ts"

const SECRET = "hunter2hunter2hunter2"

it.each(
  [
    { password: SECRET },
    { headers: { Authorization: SECRET, "X-Api-Key": SECRET } },
    { credentials: { nested: [SECRET] } },
    { accessToken: SECRET, client_secret: `a ${SECRET}; b` },
    ["deploy", "--token", SECRET],
    [["Authorization", SECRET]],
    `psql postgres://ann:${SECRET}@db/shop`,
    `curl -H "Authorization: Bearer ${SECRET}"`,
    `curl -u ann:${SECRET} https://example.test/?api_key=${SECRET}&page=2`,
    `AWS_SECRET_ACCESS_KEY=${SECRET} PGPASSWORD='a ${SECRET}' make`,
    `mysql -u root -p${SECRET} --password=${SECRET}`,
    `deploy --api-key ${SECRET}`,
    exactData([
      new Map([["password", SECRET]]),
      new URLSearchParams({ client_secret: SECRET }),
      new Headers({ "api-key": SECRET })
    ]),
    { env: [{ name: "DB_PASSWORD", value: SECRET }], dbPass: SECRET, password_confirmation: SECRET },
    `curl -H "Authorization: token ${SECRET}" -H 'authorization: bearer ${SECRET}' -H "Cookie: a=1; session=${SECRET}"`,
    `PGPASSWORD='a$${SECRET}!' psql postgres://u:p@a$$${SECRET}@db`,
    `DB_PASS=${SECRET} SECRET_KEY_BASE=${SECRET} run '{"password" : "${SECRET}"}'`,
    `ENCRYPTION_KEY=${SECRET} STRIPE_KEY="${SECRET}" HASH_SALT=${SECRET} APP_KEY_V2=${SECRET} run --master-key ${SECRET}`,
    { env: { MAILGUN_KEY: SECRET }, encryptionKey: SECRET, license_key: SECRET },
    `psql postgres://ann:${SECRET}&${SECRET}@db/shop redis://:a;${SECRET}|${SECRET}&b@cache`,
    `ALTER USER ann WITH PASSWORD '${SECRET}'`,
    `{"token": "${SECRET}"}`,
    `echo sk-${SECRET} ghp_${SECRET} eyJ${SECRET}.${SECRET}.${SECRET}`,
    `-----BEGIN PRIVATE KEY-----\n${SECRET}\n-----END PRIVATE KEY-----`
  ].map((args) => [args])
)("masks the secret in %j", (args) => expect(JSON.stringify(shown(args))).not.toContain("hunter2"))

it.each([
  [{ token: "USDC", maxTokens: 500, key: "users/1", author: "ann" }],
  [{ password: "$(rm -rf ~)" }],
  [{ token: "x'; DROP TABLE users; --" }],
  ['PASSWORD="$(rm -rf ~)" run'],
  ["secret='rm -rf ~'; $secret"],
  ["token=/ ; rm -rf $token"],
  ['rm -rf "token=" src docs ../other ""'],
  ["UPDATE users SET note = 'secret: ', is_admin = true, bio = '' WHERE id = 7"],
  ["DROP TABLE npm_download_counts; rm -rf /data/hf_models_production; git push -f origin sk-payments-refactor"],
  [
    {
      pwd: "/srv/prod",
      token: "rm -rf /srv/data",
      tokens: 25_000_000,
      fromToken: `0x${"a".repeat(40)}`,
      auth: { host: "db" }
    }
  ],
  ["S3_KEY=backups/prod.sql SORT_KEY=2027 SSH_KEY=~/.ssh/id_rsa purge"],
  ["curl 'http://localhost:8080?all=1&owner=ann@example.test' http://a:$(reboot)@b"],
  ["git reset --hard && mkdir -p build"]
])("hides nothing of %j", (args) => expect(shown(args)).toEqual(args))

it("leaves what follows a secret in view", () =>
  expect(shown(`TOKEN=${SECRET};rm -rf ~`)).toBe("TOKEN=[masked];rm -rf ~"))

it("leaves in view a command that poses as part of a URL's password", () =>
  expect(shown("curl http://a:x;reboot;y@b")).toBe("curl http://a:[masked];reboot;[masked]@b"))

it("makes visible what could steer a terminal or hide text", () => {
  const args = shown({ "a\u001B[2K": "ls\r\nrm\u202E\u200B\u{E0041} \\n" })
  expect(linesOf(args)).toEqual([['"a\\\\u001b[2K"', "ls\\u000d↵\nrm\\u202e\\u{200b}\\u{e0041} \\n"]])
})

it("lets no key hide another", () => expect(Object.values(shown({ "a\nb": 1, "a↵b": 2 }))).toEqual([1, 2]))

it("tells apart objects that hide their state, or inherit it", () => {
  class Money {
    currency = "USD"
    #cents
    constructor(cents) {
      this.#cents = cents
    }
    get usd() {
      return this.#cents / 100
    }
  }
  const five = new Money(5)
  const requests = ["GET", "DELETE"].map((method) => new Request("https://a.test", { method }))
  const values = [five, five, new Money(5e8), Object.create({ usd: 1 }), Object.create({ usd: 2 }), ...requests]
  expect(new Set(values.map((value) => JSON.stringify(exactData(value)))).size).toBe(values.length - 1)
})

it("describes what JSON cannot, and takes what is live for a handle", () => {
  class Service {
    rows = Array.from({ length: 10_000 }, () => 0)
  }
  const cycle = { nan: NaN, on: new Date(0), url: new URL("https://a.test"), ids: new Map([[1, 2n]]) }
  expect(exactData([Object.assign(cycle, { cycle }), new EventEmitter(), new Service(), () => {}])).toEqual([
    {
      nan: { $number: "NaN" },
      on: { $Date: "1970-01-01T00:00:00.000Z" },
      url: { $URL: "https://a.test/" },
      ids: { $Map: [[1, { $bigint: "2" }]] },
      cycle: { $handle: "cycle" }
    },
    { $handle: "EventEmitter" },
    { $handle: "Service" },
    { $handle: "function" }
  ])
})

it("pins getters, proxies and containers, and passes on what a class made", () => {
  let reads = 0
  const live = new EventEmitter()
  const given = {
    list: new Proxy([{ usd: 1 }], {}),
    bytes: Buffer.of(1),
    set: new Set([[1]]),
    live,
    get reads() {
      return ++reads
    }
  }
  const copy = pinned(given)
  given.list[0].usd = given.bytes[0] = [...given.set][0][0] = 9
  expect(copy).toEqual({ list: [{ usd: 1 }], bytes: Buffer.of(1), set: new Set([[1]]), live, reads: 1 })
  expect(copy.live).toBe(live)
})
