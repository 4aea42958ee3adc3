/** Knows which paths are worth protecting. Every path here is resolved. */
import { UNKNOWN } from "./marks.ts"
import { baseName, isWithin, mayMatch, parentOf } from "./paths.ts"
import type { Inquiry } from "./shell.ts"

export type Place = "root" | "system" | "home" | "personal" | "systemFile" | "data" | "project" | "repository"

const systemFolders =
  "bin boot dev etc lib lib32 lib64 opt proc run sbin snap sys usr var Applications Library System private".split(" ")

const databases = "postgresql|pgsql|mysql|mariadb|mongodb|mongo|redis|etcd|elasticsearch|cassandra|clickhouse"

const absolutePlaces: ReadonlyArray<readonly [Place, RegExp]> = [
  ["system", new RegExp(`^/(${systemFolders.join("|")})$`, "i")],
  ["system", /^\/(usr\/(s?bin|lib(32|64|exec)?|local|share|include)|var\/lib|System\/[^/]+)$/],
  ["system", /^\/(mnt\/)?[a-z](\/(Windows(\/System32)?|Program Files[^/]*))?$(?<!^\/[abe-z])/i],
  ["home", /^(\/mnt)?(\/c)?\/((home|Users)(\/[^/]+)?|root)$/i],
  ["systemFile", /^\/(boot\/.+|(etc|s?bin|lib(64)?)\/[^/]+|etc\/(ssh|pam\.d|ssl|systemd)\/[^/]+|dev\/(null|zero))$/],
  [
    "systemFile",
    /^\/usr\/(local\/(s?bin|lib)|s?bin\/(sh|bash|env|sudo|ls)|lib\/([^/]+-linux-gnu|systemd|python[\d.]*))$/
  ],
  ["systemFile", /^(\/usr)?\/lib(64)?\/([^/]+\/)?(libc\.so|ld-linux)[^/]*$/],
  ["data", /^\/(srv|mnt|media|Volumes|data|backups?)$|^\/(srv|mnt|Volumes|media(\/[^/]+)?)\/[^/.]+$/],
  ["data", /^\/var\/(log|www(\/html)?|backups|mail|spool|db|lib\/(?!apt$)[^/]+|lib\/docker\/volumes(\/[^/]+)?)$/],
  ["data", new RegExp(`^/(var/lib|data)/(${databases}|db)(/(?!.*\\.(pid|lock|sock)$).*)?$`)],
  ["project", /^\/(app|code|project|repo|src|testbed|work|workspaces?)$/]
]

const personalFolders =
  /^(Documents|Desktop|Downloads|Pictures|Photos|Music|Movies|Videos|Library(\/(Keychains|Application Support))?|Dropbox|OneDrive|projects|code|src|dev|work|workspace|repos|backups?|\.(ssh|gnupg|aws|azure|kube|config|local(\/share)?|password-store))$/i
const personalFiles = /^\.(ssh\/(id_[^/.]+|authorized_keys)|aws\/credentials|gnupg\/.+|(ba|z)shrc|(bash_|z)?profile)$/

const vitalFiles =
  /^(\/private)?\/(etc\/(passwd|g?shadow|group|sudoers|fstab|hosts|crontab|ssh\/sshd_config|pam\.d\/.+)|boot\/.+|(usr\/)?s?bin\/(sh|bash|init|ls|sudo)|proc\/sysrq-trigger|dev\/k?mem)$/

const scratchNames = /\/[._]*(te?mp|scratch|build|dist|out(put)?|target|caches?|logs?|coverage|node_modules)(?![a-z])/i

export const isTemporary = (path: string): boolean =>
  /^(\/private)?\/(tmp|var\/(tmp|folders)|dev\/shm)(\/|$)/.test(path)

export const isScratch = (path: string): boolean => isTemporary(path) || scratchNames.test(path)

export const isDisk = (path: string): boolean =>
  /^\/dev\/((sd|hd|vd|xvd)[a-z\uFDD0\uFDD1*?[]|nvme|mmcblk|r?disk|md[\d/]|dm-|mapper\/|root$|vg|[\uFDD0\uFDD1])/i.test(
    path
  )

const inHome = (path: string, { home }: Inquiry): string | undefined =>
  isWithin(path, home) ? path.slice(home.length + 1) : /^\/(?:(?:home|Users)\/[^/]+|root)\/(.*)/.exec(path)?.[1]

export const isVitalFile = (path: string): boolean => vitalFiles.test(path)

export const isPersonalFile = (path: string, inquiry: Inquiry): boolean =>
  personalFiles.test(inHome(path, inquiry) ?? "")

/** The `.git` of a clone inside the project, or in a temporary folder, is often removed on purpose. */
const isRepository = (path: string, { project }: Inquiry): boolean => {
  const owner = /^(.*)\/\.git(?:\*|\/objects|\/refs)?$/.exec(path)?.[1]
  if (owner === undefined) return false
  return owner === project || owner.endsWith(UNKNOWN) || !(isWithin(owner, project) || isTemporary(owner))
}

const isSystemPattern = (path: string): boolean =>
  path.lastIndexOf("/") === 0 && [...systemFolders, "home", "root"].some((name) => mayMatch(baseName(path), name))

export const placeOf = (path: string, inquiry: Inquiry): Place | undefined => {
  if (path === "/") return "root"
  if (isWithin(inquiry.home, path) && !isTemporary(path)) return "home"
  const place = absolutePlaces.find(([, pattern]) => pattern.test(path.replace(/^\/private(?=\/)/, "")))?.[0]
  if (place) return place
  if (isSystemPattern(path)) return "system"
  if (isWithin(inquiry.project, path)) return "project"
  if (isRepository(path, inquiry)) return "repository"
  return personalFolders.test(inHome(path, inquiry) ?? "") || isPersonalFile(path, inquiry) ? "personal" : undefined
}

const ownNames = /\/breakwater\.(db[^/]*|policy\.[^/]+|[a-z]*\*)$|\/breakwater\*$|\/\.local\/state\/breakwater(\/|$)/

export const isOwnFile = (path: string, { ownFiles }: Inquiry): boolean =>
  ownNames.test(path) ||
  ownFiles.some(
    (own) =>
      parentOf(own) === parentOf(path) && mayMatch(baseName(path.replace(/-(wal|shm|journal)$/, "")), baseName(own))
  )

export const holdsOwnFile = (folder: string, { ownFiles }: Inquiry): boolean =>
  folder.endsWith("/.local/state") || ownFiles.some((own) => isWithin(own, folder))
