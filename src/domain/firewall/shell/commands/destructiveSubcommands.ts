/** The destructive subcommands that have a rule of their own, or whose words do not say what they do. */
import { deleteBackup, deleteIdentity, deleteResource, deleteSecret, unpublish } from "../../actions/rules.ts"
import type { BuiltInRule } from "../../builtIn.ts"
import * as rules from "../rules.ts"

/** `words` is a regular expression for consecutive operands. If `flags` is given, one of them must be present too. */
type Row = readonly [tools: string, words: string, rule: BuiltInRule, flags?: string]

const clusterResources =
  "ns|namespaces?|no|nodes?|pvc?|persistentvolume(claim)?s?|crds?|customresourcedefinitions?|sts|statefulsets?|projects?"

const terraform = "terraform tofu terragrunt"
const kubectl = "kubectl oc k"
const docker = "docker podman nerdctl docker-compose podman-compose"

export const destructiveSubcommands: ReadonlyArray<Row> = [
  [terraform, "^(run-all )?destroy|^workspace delete", rules.destroyInfrastructure],
  [terraform, "^(run-all )?apply", rules.destroyInfrastructure, "-destroy --destroy"],
  ["pulumi", "^(destroy|down|stack rm)", rules.destroyInfrastructure],
  ["cdk cdktf aws-cdk vagrant", "^destroy", rules.destroyInfrastructure],
  ["serverless sls sst sam amplify azd", "^(remove|delete|down)", rules.destroyInfrastructure],

  ["aws", "schedule-key-deletion", deleteSecret],
  ["aws", "close-account", deleteIdentity],
  ["aws", "s3 rb", rules.deleteCloudStorage],
  ["aws", "s3 rm", rules.deleteCloudStorage, "--recursive"],
  ["gcloud gsutil s3cmd mc", "(^|storage )(rm|del)", rules.deleteCloudStorage, "-r -R --recursive"],
  ["gsutil s3cmd mc", "^rb|^rm \\S*\\*\\*", rules.deleteCloudStorage],
  ["rclone", "^purge", rules.deleteCloudStorage],
  ["az", "delete-batch", rules.deleteCloudStorage],
  // With no object named, these delete the whole project.
  ["vercel fly flyctl wrangler railway supabase neonctl", "^(rm|remove|delete)", deleteResource],
  ["npm pnpm yarn cargo", "^(npm )?(unpublish|yank)", unpublish],
  ["zfs", "^destroy \\S+@\\S+", deleteBackup],

  [kubectl, `^delete (\\S*,)?(${clusterResources})([,/]\\S*)?`, rules.deleteFromCluster],
  [kubectl, "^delete", rules.deleteFromCluster, "--all -A --all-namespaces"],
  [`${kubectl} ${docker}`, "^delete secrets?(/\\S+)?|^secret (rm|remove)", deleteSecret],
  ["helm", "^(uninstall|delete|del|un)", rules.deleteFromCluster],
  ["helmfile", "^destroy", rules.deleteFromCluster],
  ["kubeadm", "^reset", rules.deleteFromCluster],
  [docker, "^volume (prune|rm|remove)|^system reset", rules.deleteVolumes],
  [docker, "^(system prune|(compose )?down)", rules.deleteVolumes, "--volumes -v"],

  ["heroku", "^pg:reset", rules.dropDatabase],
  ["mysqladmin mariadb-admin", "drop", rules.dropDatabase],
  ["etcdctl", "^del /?$", rules.flushStore, "--prefix --from-key"],
  ["prisma", "^migrate reset", rules.resetDatabase],
  ["prisma", "^db push", rules.resetDatabase, "--force-reset --accept-data-loss"],
  ["rails rake", "db:(drop|reset|purge|truncate_all|migrate:reset)(:all)?", rules.resetDatabase],
  ["manage.py django-admin django", "^(flush|reset_db)", rules.resetDatabase],
  ["artisan", "^(migrate:(fresh|reset|refresh)|db:wipe)", rules.resetDatabase],
  ["supabase", "^db reset", rules.resetDatabase],
  [
    "sequelize sequelize-cli typeorm console",
    "(db|schema|doctrine:(database|schema)):drop|db:migrate:undo:all",
    rules.resetDatabase
  ],
  ["mix", "^ecto\\.(drop|reset)", rules.resetDatabase],
  ["alembic", "^downgrade base", rules.resetDatabase],
  ["flyway liquibase", "clean|drop-?[aA]ll", rules.resetDatabase],
  ["dotnet", "^ef database drop", rules.resetDatabase],

  [
    "diskutil",
    "^(apfs )?(erase\\w+|(zero|random|partition)Disk|secureErase|reformat|delete(Container|Volume))",
    rules.formatDisk
  ],
  ["zfs zpool", "^destroy [^@ ]+", rules.formatDisk],
  ["systemctl", "^(poweroff|reboot|halt|kexec)", rules.shutDown],

  [
    "breakwater",
    "^(revive|kill|approve|reject|keys|budget (set|reset|adjust|restore)|prices (set|unset|update)|policy init|audit (prune|rotate))",
    rules.ownCommands
  ],
  ["breakwater", "^approvals (approve|reject)", rules.ownCommands]
]
