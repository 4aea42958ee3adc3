/** The words in which commands, APIs and tools say what they do. They belong to no one vendor. */
import { wordSet } from "../../util/wordSet.ts"
import type { Hosted } from "./action.ts"

/** Splits `deleteDBInstance`, `delete-db-instance` and the like into lower-case words. */
export const wordsOf = (name: string): Array<string> =>
  name
    .slice(-200)
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z]{2})/g, "$1$2 ")
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean)

const indexed = <Kind extends string>(lists: Record<Kind, string>): ReadonlyMap<string, Kind> =>
  new Map(
    Object.entries<string>(lists).flatMap(([kind, words]) => [...wordSet(words)].map((word) => [word, kind as Kind]))
  )

/**
 * `destroy` is drastic whatever its object, and `delete` only on an object of value. `empty`, `expire` and `unset` have
 * other meanings too, and so count on fewer objects.
 */
export const verbs = indexed({
  destroy: "destroy purge wipe nuke obliterate expunge deprovision decommission teardown flushall flushdb dropdb",
  delete: "delete del remove rm drop terminate erase deregister",
  empty: "empty clear flush truncate reset",
  expire: "expire prune forget",
  unset: "unset revoke",
  unpublish: "unpublish yank",
  show: "get read show view reveal print export decrypt fetch retrieve",
  routine: `list ls describe help create add restore undelete undo recover cancel enable disable tail explain check
    validate simulate find count can is set update install drag man generate new make migrate test lint checkout
    preview estimate analyze analyse dry`
})

/**
 * A `minor` thing is cheap to lose or to make again. A `part` is skipped, so that "secret version" means a secret.
 * A two-word noun is listed as one word, as in `accesskey`, and wins over its last word. A program that keeps one kind of
 * thing, as `restic` keeps backups, is listed under that kind.
 */
const nouns = indexed<Hosted | "minor" | "part">({
  resource: `database db table collection index indices indexes schema keyspace dataset datastore warehouse catalog
    postgres postgresql pg mysql redis mongodb d1 cosmosdb firestore bucket storage storagecontainer blobcontainer
    filesystem fileshare storageshare pvc volume vol subvolume disk drive trash recyclebin loggroup cluster nodegroup nodepool instance
    server vm vmss machine droplet linode aks acr app application webapp functionapp function lambda worker service addon
    site stack stackset deployment environment namespace project workspace workflow pipeline repository repo registry
    zone domain distribution vpc vnet network loadbalancer restapi group resource channel space`,
  backup: `backup snapshot recoverypoint restorepoint backupvault stanza archive
    restic borg borgmatic kopia tarsnap duplicity duplicacy rustic pgbackrest barman walg velero tmutil timeshift snapper`,
  secret: `secret password credential vault keyvault keyring keychain apikey accesskey secretkey privatekey signingkey
    sshkey deploykey gpgkey keypair encryptionkey cryptokey accesstoken authtoken identitytoken certificate env envvar environmentvariable
    kms ssm secretsmanager gopass lpass doppler infisical sops`,
  queue: "queue topic stream eventhub exchange vhost sqs celery",
  identity: `user role account serviceaccount principal sp identity userpool identitypool realm tenant organization
    organisation org team customer`,
  package: "package release artifact artifactory rt npm pypi nuget crate gem",
  minor: `label tag tagging reaction emoji star starred like vote follow following follower watcher subscription assignee
    reviewer member membership collaborator invitation invite comment message draft notification reminder alert alarm
    bookmark favorite favourite pin cart basket wishlist todo task event session cookie cache cdn fastly lock lease
    link alias filter rule policy permission securitygroup config configuration context setting preference profile plugin
    extension dependency webhook hook preview hostingchannel sandbox temp tmp job run process connection pod container
    image layer browser tab window page text string line column field breakpoint history log scroll pit ref doc
    localstorage sessionstorage`,
  part: `all many everything batch bulk force permanently permanent soft hard version value data content item entry key kv
    parameter metadata command request tool api cli v1 v2 v3 manage`
})

const nounNamed = (word: string) =>
  nouns.get(word) ?? nouns.get(word.replace(/s$/, "")) ?? nouns.get(word.replace(/ies$/, "y"))

export type Noun = Hosted | "minor" | "unknown"

/** In English the last noun is the thing itself: a bucket policy is a policy. Gives nothing if the words name nothing. */
export const nounOf = (words: ReadonlyArray<string>): Noun | undefined => {
  for (let last = words.length - 1; last >= 0; last--) {
    const noun = (last > 0 ? nounNamed(words[last - 1]! + words[last]!) : undefined) ?? nounNamed(words[last]!)
    if (noun !== "part") return noun ?? "unknown"
  }
  return undefined
}

/** Programs that keep secrets. Outside a program's name, these are ordinary words. */
const secretStores = wordSet("op bw pass bao chamber")

/** What a program or server keeps. */
export const nounOfOwner = (words: ReadonlyArray<string>): Noun | undefined =>
  secretStores.has(words.at(-1) ?? "") ? "secret" : nounOf(words)

export const prepositions = wordSet("from by in for of with to on at and if older")

export const namesProduction = (text: string): boolean =>
  text.length < 100 && /(^|[^a-z])(prod|production)($|[^a-z])|^(main|master|live)$/i.test(text)
