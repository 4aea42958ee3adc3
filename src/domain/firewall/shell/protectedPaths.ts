/** Classifies the paths that the firewall protects. Every path here is resolved, and `/c` is a Windows drive. */
import { baseName, isWithin, mayMatch, parentOf } from "./paths.ts"
import { UNKNOWN, UNSET } from "./placeholders.ts"
import type { Analysis } from "./shell.ts"

export type PathCategory = "root" | "system" | "home" | "personal" | "systemFile" | "data" | "project" | "repository"

/** Each pattern matches a whole path, and a `*` in it stands for any one name. */
const anyOf = (...patterns: ReadonlyArray<string>): RegExp =>
  new RegExp(`^(?:${patterns.join("|").replaceAll("*", "[^/]+")})$`)

const systemFolders =
  "bin boot dev etc lib lib32 lib64 opt proc run sbin snap sys usr var Applications Library System private".split(" ")

const databases = "postgresql|pgsql|mysql|mariadb|mongodb|mongo|redis|etcd|elasticsearch|cassandra|clickhouse|db"

const absolutePaths: ReadonlyArray<readonly [PathCategory, RegExp]> = [
  ["system", anyOf(`/(${systemFolders.join("|")})`, "/var/lib", "/System/*")],
  ["system", anyOf("/usr/(s?bin|lib(32|64|exec)?|local|share|include)")],
  ["system", anyOf("(/mnt)?/c(/Windows(/System32)?|/Program Files)?")],
  ["home", anyOf("/home(/*)?", "/root", "((/mnt)?/c)?/Users(/*)?")],
  ["systemFile", anyOf("/(etc|s?bin|lib|lib64)/*", "/etc/(ssh|pam.d|ssl|systemd)/*", "/boot/.+", "/dev/(null|zero)")],
  ["systemFile", anyOf("/usr/s?bin/(sh|bash|env|sudo|ls)", "/usr/local/(s?bin|lib)")],
  ["systemFile", anyOf("/usr/lib/(*-linux-gnu|systemd|python[\\d.]+)", "(/usr)?/lib(64)?(/*)?/(libc.so|ld-linux)*")],
  ["data", anyOf("/(srv|mnt|media|Volumes|data|backups?)", "/(srv|mnt|Volumes|media|media/*)/[^/.]+")],
  [
    "data",
    anyOf("/var/(log|www|www/html|backups|mail|spool|db)", "/var/lib/(?!apt$)*", "/var/lib/docker/volumes(/*)?")
  ],
  ["data", anyOf(`/(var/lib|data)/(${databases})(/(?!.+\\.(pid|lock|sock)$).+)?`)],
  ["project", anyOf("/(app|code|project|repo|src|testbed|work|workspaces?)")]
]

const personalFolders = anyOf(
  "Documents|Desktop|Downloads|Pictures|Photos|Music|Movies|Videos|Dropbox|OneDrive",
  "Library(/Keychains|/Application Support)?",
  "[Pp]rojects|[Cc]ode|src|dev|[Ww]ork|workspace|repos|[Bb]ackups?",
  "\\.(ssh|gnupg|aws|azure|kube|config|local|local/share|password-store)"
)

const personalCollections = anyOf("(Documents|Desktop|Pictures|Photos|Music|Movies|Videos|Dropbox|OneDrive)/[^/.]+")

const personalFiles = anyOf(
  "\\.(ssh/id_[^/.]+|ssh/authorized_keys|aws/credentials|gnupg/.+)",
  "\\.(bashrc|zshrc|profile|bash_profile|zprofile)"
)

const criticalFiles = anyOf(
  "(/private)?/etc/(passwd|g?shadow|group|sudoers|fstab|hosts|crontab|ssh/sshd_config|pam.d/*)",
  "(/usr)?/s?bin/(sh|bash|init|ls|sudo)",
  "/boot/.+|/proc/sysrq-trigger|/dev/k?mem"
)

const filledIn = `${UNKNOWN}${UNSET}`
const disks = new RegExp(
  `^/dev/((sd|hd|vd|xvd)[a-zX*?[${filledIn}]|nvme|mmcblk|r?disk|md[\\d/]|dm-|mapper/|root$|vg|[${filledIn}])`
)

const temporaryFolders = anyOf("(/private)?/(tmp|var/tmp|var/folders|dev/shm)(/.+)?")

const scratchNames = /\/[._]?(te?mp|scratch|build|dist|out(put)?|target|caches?|logs?|coverage|node_modules)(?![a-z])/i

/** A home folder that was made inside a temporary folder is still a home, so nothing in it counts as temporary. */
export const isTemporary = (path: string, home: string): boolean =>
  temporaryFolders.test(path) && !(isWithin(path, home) && temporaryFolders.test(parentOf(home)))

export const hasScratchName = (path: string): boolean => scratchNames.test(path)

export const isScratch = (path: string, home: string): boolean =>
  isTemporary(path, home) || hasScratchName(isWithin(path, home) ? path.slice(home.length) : path)

export const isDisk = (path: string): boolean => disks.test(path)

export const isCriticalFile = (path: string): boolean => criticalFiles.test(path)

/** Returns the path relative to the home folder that contains it, or "" if it is in none. */
const inHome = (path: string, { home }: Analysis): string =>
  isWithin(path, home)
    ? path.slice(home.length + 1)
    : (/^(?:(?:\/c)?\/(?:home|Users)\/[^/]+|\/root)\/(.*)/.exec(path)?.[1] ?? "")

export const isPersonalFile = (path: string, analysis: Analysis): boolean => personalFiles.test(inHome(path, analysis))

/** A dump, an archive or a folder that is kept among backups, outside the project. */
export const isBackup = (path: string, { home, project }: Analysis): boolean =>
  /\/backups?\/([^/.]+|.+\.(dump|sql|bak|tar|t?gz|zst|zip))$/i.test(path) &&
  !isWithin(path, project) &&
  !isTemporary(path, home)

/**
 * Whether a path is a repository's history. Clones inside the project or a temporary folder are exempt, because they
 * are often removed on purpose.
 */
const isRepository = (path: string, { home, project }: Analysis): boolean => {
  const owner = /^(.*)\/\.git(?:\*|\/objects|\/refs)?$/.exec(path)?.[1]
  if (owner === undefined) return false
  return owner === project || owner.endsWith(UNKNOWN) || !(isWithin(owner, project) || isTemporary(owner, home))
}

const isSystemPattern = (path: string): boolean =>
  path.lastIndexOf("/") === 0 && [...systemFolders, "home", "root"].some((name) => mayMatch(baseName(path), name))

export const categoryOf = (path: string, analysis: Analysis): PathCategory | undefined => {
  if (path === "/") return "root"
  if (isWithin(analysis.home, path)) return "home"
  // On macOS, /etc and /var are links into /private.
  const unlinked = path.replace(/^\/private(?=\/)/, "")
  const category = absolutePaths.find(([, pattern]) => pattern.test(unlinked))?.[0]
  if (category) return category
  if (isSystemPattern(path)) return "system"
  if (isWithin(analysis.project, path)) return "project"
  if (isRepository(path, analysis)) return "repository"
  const relative = inHome(path, analysis)
  const isCollection =
    personalCollections.test(relative) && !isWithin(path, analysis.project) && !isScratch(path, analysis.home)
  return isCollection || personalFolders.test(relative) || isPersonalFile(path, analysis) ? "personal" : undefined
}

/** These folders hold so much that deleting any broad selection of their files does damage. */
export const isSystemOrHome = (category: PathCategory | undefined): boolean =>
  category === "root" || category === "system" || category === "home"
