/** @module-tag process */
import { createPublicKey } from "node:crypto"
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { verifyCheckpoint } from "@sigstore/verify/dist/tlog/checkpoint.js"
import { verifyMerkleInclusion } from "@sigstore/verify/dist/tlog/merkle.js"
import { stopOf } from "breakwater/promise"
import { describe, expect, it } from "vitest"
import { run } from "../support/command.ts"
import { logging, recorder, RESET } from "../support/firewall.ts"
import { auditOf, newPem } from "../support/log.ts"
import { outcome } from "../support/shield.ts"
import { spend } from "../support/steps.ts"
import { durableStores, emptySqlite, temporaryFolder } from "../support/stores.ts"

const steps = (shield, count) =>
  shield.session({ agent: "a" }, (session) => Promise.all(Array.from({ length: count }, () => session.step(() => {}))))

const saved = (text, name = "saved") => {
  const path = join(temporaryFolder(), name)
  writeFileSync(path, text)
  return path
}

/** Reads a proof and a key by their specifications alone, and puts them to Sigstore's code. */
const verifyWithSigstore = (proof, verifierKey) => {
  const [, name, id, typed] = /^(.+?)\+(.+?)\+(.+)$/.exec(verifierKey)
  const x = Buffer.from(typed, "base64").subarray(1).toString("base64url")
  const publicKey = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" })
  const split = proof.indexOf("\n\n")
  const [, extra, index, ...hashes] = proof.slice(0, split).split("\n")
  const entry = {
    canonicalizedBody: Buffer.from(extra.slice("extra ".length), "base64"),
    inclusionProof: {
      logIndex: index.slice("index ".length),
      hashes: hashes.map((hash) => Buffer.from(hash, "base64")),
      checkpoint: { envelope: proof.slice(split + 2) }
    }
  }
  verifyMerkleInclusion(entry, verifyCheckpoint(entry, [{ logID: Buffer.from(id, "hex"), baseURL: name, publicKey }]))
}

for (const { name, empty, tags } of durableStores) {
  describe(name, { tags }, () => {
    it("proves receipts to another verifier, before and after pruning", async () => {
      const { store, open, setTime } = await empty()
      const { cli, key, exported } = auditOf(store)
      const verifierKey = await key()
      expect(verifierKey).toMatch(/^breakwater\/[\da-f]{16}\+[\da-f]{8}\+\S{44}$/)
      await setTime("2020-01-01T00:00:00Z")
      await steps(open(), 150)
      const since = join(await exported(), "checkpoint")
      await steps(open(), 20)
      await setTime("2020-02-01T00:00:00Z")
      await steps(open(), 400)

      const prove = async (index) => (await cli("audit", "prove", String(index))).stdout
      for (const index of [0, 700, 1139]) verifyWithSigstore(await prove(index), verifierKey)
      expect((await cli("audit", "prune", "--before", "2020-01-15")).stdout).toContain("Erased 340 receipts")
      const proof = await prove(340)
      verifyWithSigstore(proof, verifierKey)
      expect(() => verifyWithSigstore(proof.replace("index 340", "index 341"), verifierKey)).toThrow("root hash")
      expect(await cli("audit", "show", "339")).toMatchObject({ code: 5, stderr: "Receipt 339 has been pruned.\n" })

      const folder = await exported()
      const result = await run(["verify", folder, "--key", verifierKey, "--since", since, "--json"])
      expect(JSON.parse(result.stdout)).toMatchObject({ verified: true, size: 1141, pruned: 340, since: 300 })
      expect(await cli("audit", "checkpoint", "--since", since, "--key", verifierKey)).toMatchObject({
        code: 0,
        stdout: readFileSync(join(folder, "checkpoint"), "utf8")
      })
    })

    it("does not sign over a receipt that was changed in the store", async () => {
      const { store, open, query } = await empty()
      const { key, exported } = auditOf(store)
      const shield = open()
      await spend(shield, "a", 5)
      await shield.close()
      await query(`UPDATE breakwater_receipts SET leaf = replace(leaf, '"costUsd":5', '"costUsd":1')`)
      await spend(open(), "a", 1)
      expect(await run(["verify", await exported(), "--key", await key()])).toEqual({
        code: 5,
        stdout: "",
        stderr: "Not verified. Receipt 1, on line 2, was changed.\n"
      })
    })

    it("blocks a step whose receipt cannot be written, and holds nothing for it", async () => {
      const { store, open, query } = await empty()
      await spend(open(), "a", 1)
      await query(
        store.startsWith("postgres")
          ? "ALTER TABLE breakwater_queue ADD CHECK (false) NOT VALID"
          : "INSERT INTO breakwater_receipts (place, hash) VALUES (2, '')"
      )
      const shield = open({ storeTimeout: "300 millis", layer: logging([]) })
      const step = shield.session({ agent: "a" }, (session) => session.step(expect.unreachable, { maxUsd: 1 }))
      expect(await outcome(step)).toBe("StepBlocked GuardUnavailable")
      expect(await open().statusOf("a")).toMatchObject({ heldUsd: 0, spentUsd: 1 })
    })

    it("goes on without the key, and says which receipts were signed late", async () => {
      const { store, open } = await empty()
      const [signingKey, warnings] = [newPem(), []]
      const [withKey, without] = [open({ signingKey }), open({ layer: logging(warnings) })]
      await spend(withKey, "a", 1).then(withKey.close)
      await steps(without, 200).then(without.close)
      expect(warnings).toEqual([expect.stringContaining("cannot sign")])
      const folder = join(temporaryFolder(), "export")
      expect((await auditOf(store).cli("audit", "export", folder)).stdout).toMatch(/Exported 2 .*\n.*400 newer/)
      expect((await run(["verify", folder, "--key", await auditOf(store).key()])).stdout).toContain(
        "Left out of this export: 400 newer receipts"
      )

      const { cli, key, exported } = auditOf(store, { BREAKWATER_SIGNING_KEY: saved(signingKey) })
      expect((await run(["verify", await exported(), "--key", await key()])).stdout).toContain(
        "Signed late: 400 receipts"
      )
      verifyWithSigstore((await cli("audit", "prove", "300")).stdout, await key())
    })
  })
}

it("keeps its key to its owner and out of the store, and changes it under a running process", async () => {
  const { store, open } = await emptySqlite()
  const { cli, key, exported } = auditOf(store)
  const shield = open()
  await spend(shield, "a", 1)
  const [oldKey, since] = [await key(), join(await exported(), "checkpoint")]
  const newKey = (await cli("audit", "rotate")).stdout.trim()
  const handover = await exported()
  await spend(shield, "a", 1)

  const keys = join(dirname(store), "breakwater-keys")
  const [file, ...others] = readdirSync(keys).filter((name) => name.endsWith(".pem"))
  expect([statSync(join(keys, file)).mode & 0o777, statSync(keys).mode & 0o777, others]).toEqual([0o600, 0o700, []])
  const body = readFileSync(join(keys, file), "utf8").split("\n")[1]
  expect([store, `${store}-wal`].some((path) => readFileSync(path).includes(body))).toBe(false)

  const folder = await exported()
  const codeOf = async (...args) => (await run(["verify", ...args])).code
  expect([await codeOf(handover, "--key", oldKey), await codeOf(folder, "--key", oldKey)]).toEqual([0, 5])
  const result = await run(["verify", folder, "--key", newKey, "--since-key", oldKey, "--since", since, "--json"])
  expect(JSON.parse(result.stdout)).toMatchObject({ size: 5, signedLate: 0, unvouchedKeys: 0 })

  rmSync(keys, { recursive: true })
  expect([(await cli("audit", "rotate")).code, (await cli("audit", "prune", "--older-than", "0d")).code]).toEqual([
    5, 5
  ])
  const lastKey = (await cli("audit", "rotate", "--lost")).stdout.trim()
  expect((await run(["verify", await exported(), "--key", lastKey])).stdout).toContain("without the old one")
})

it("does not sign a head that was forged, or a wiped log under its old name", async () => {
  const { store, open, query } = await emptySqlite()
  const [signingKey, warnings] = [newPem(), []]
  const { key } = auditOf(store)
  await spend(open({ signingKey }), "a", 1)
  const before = await key()
  await query(
    `UPDATE breakwater_accounts SET record = json_set(record, '$.peaks[0]', '${"A".repeat(43)}=') WHERE name = ' log'`
  )
  expect(await spend(open({ signingKey, layer: logging(warnings) }), "a", 1)).toBe("ok")
  expect(warnings).toEqual([expect.stringContaining("the store was changed")])
  await query("DELETE FROM breakwater_receipts; DELETE FROM breakwater_accounts WHERE name = ' log'")
  await spend(open({ signingKey }), "a", 1)
  expect(await key()).not.toBe(before)
})

it.each([
  [`UPDATE breakwater_receipts SET leaf = replace(leaf, '"at":"20', '"at":"19')`],
  ["UPDATE breakwater_accounts SET record = json_set(record, '$.pruned', 1) WHERE name = ' log'"]
])("does not sign a pruning of a store that was changed by %s", async (change) => {
  const { store, open, query } = await emptySqlite()
  await spend(open(), "a", 1)
  await query(change)
  const result = await auditOf(store).cli("audit", "prune", "--before", "2999-01-01")
  expect(result).toMatchObject({ code: 5, stderr: expect.stringContaining("nothing was pruned") })
})

it("refuses a bad signing key at the start without repeating it, and still kills", async () => {
  const { store, open } = await emptySqlite()
  expect(() => open({ signingKey: "-----BEGIN canary" })).toThrow(
    /^Invalid signing key: it is not a private key(?!.*canary)/
  )
  await open().register("a")
  const killed = await auditOf(store, { BREAKWATER_SIGNING_KEY: "/no/such/key" }).cli("kill", "a")
  expect(killed).toMatchObject({ code: 0, stderr: expect.stringContaining("cannot be read") })
})

it("trusts no key from among the files, says what it cannot show, and reads files as editors save them", async () => {
  const { store, open } = await emptySqlite()
  const { cli, key, exported } = auditOf(store)
  await spend(open(), "a", 1)
  const [folder, verifierKey] = [await exported(), await key()]
  expect(await cli("audit", "export", folder)).toMatchObject({ code: 2, stderr: expect.stringContaining("not empty") })
  writeFileSync(join(folder, "key"), verifierKey)
  for (const flags of [[], ["--key", join(folder, "key")], ["--key", "nonsense"]])
    expect(await run(["verify", folder, ...flags])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("log's owner")
    })

  const clean = await run(["verify", folder, "--key", verifierKey])
  expect(clean.stdout).toMatch(/^Verified 2 receipts.*\n.*Only an earlier checkpoint, kept elsewhere/)
  const resaved = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`
  for (const name of readdirSync(folder))
    writeFileSync(join(folder, name), resaved(readFileSync(join(folder, name), "utf8")))
  expect(await run(["verify", folder, "--key", saved(resaved(verifierKey))])).toEqual(clean)
})

it("approves from the command line, erases the arguments, and lets their owner prove them", async () => {
  const { store, open } = await emptySqlite()
  const { cli, key } = auditOf(store)
  const args = { command: `${RESET} canary\u001B[2K`, token: "hunter2hunter2" }
  const call = () => open({ agent: "a" }).tool("bash", recorder())(args)
  const { reason } = await call().catch(stopOf)
  const onDisk = (text) => [store, `${store}-wal`].some((path) => readFileSync(path).includes(text))

  expect((await cli("approvals")).stdout).toContain(`command: ${RESET} canary\\u001b[2K\n  │ token: [masked]`)
  expect([onDisk("canary"), onDisk("hunter2")]).toEqual([true, false])
  const [, ...words] = /`(.+?)`/.exec(reason.next)[1].split(" ")
  expect(await run(words)).toMatchObject({ code: 0, stdout: expect.stringContaining("Approved") })
  expect([onDisk("canary"), await call()]).toEqual([false, "done"])
  expect(await cli("reject", reason.approvalId)).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("has been used")
  })

  const { chain } = JSON.parse((await cli("audit", "show", reason.receiptId, "--json")).stdout)
  expect(chain.map((receipt) => receipt.outcome)).toEqual(["ask", "approved", "allow", "completed"])
  expect((await cli("audit", "prove", chain[2].id, "--args", '{"command":"ls"}')).code).toBe(5)
  const proof = (await cli("audit", "prove", chain[2].id, "--args", JSON.stringify(args))).stdout
  const verify = async (text) => run(["verify", saved(text), "--key", await key(), "--json"])
  expect(JSON.parse((await verify(proof)).stdout)).toMatchObject({ receipt: chain[2], args })
  const forged = proof.replace(/(?<=extra )\S+/, (extra) => btoa(atob(extra).replace("canary", "other")))
  expect(await verify(forged)).toMatchObject({ code: 5, stderr: expect.stringContaining("not those of its receipt") })
})

it("erases expired arguments at any agent's next commit", async () => {
  const { open, query, setTime } = await emptySqlite()
  await setTime("2027-01-01T00:00:00Z")
  await outcome(open({ agent: "a" }).tool("bash", recorder())(`${RESET} canary`))
  await setTime("2027-01-01T01:00:00Z")
  const other = open()
  await spend(other, "b", 1)
  await other.close()
  expect(JSON.stringify(await query("SELECT * FROM breakwater_items"))).toMatch(/^(?!.*canary).*expired/)
})

it("has the hook make a request only where its host asks nobody", async () => {
  const { store, open } = await emptySqlite()
  const hook = (permission_mode) => {
    const input = JSON.stringify({
      hook_event_name: "PreToolUse",
      tool_name: "Bash",
      tool_input: { command: RESET },
      permission_mode
    })
    return run(["hook", "claude-code", "--agent", "a", "--store", store], {}, { input })
  }
  expect([(await hook("default")).stdout, await open().approvals()]).toEqual([expect.stringContaining('"ask"'), []])
  expect((await hook("dontAsk")).stdout).toContain('"deny"')
  await open().approve((await open().approvals())[0].id)
  expect(await hook("dontAsk")).toEqual({ code: 0, stdout: "", stderr: "" })
})
