/** The table of destructive subcommands, such as `aws rds delete-db-instance`. */
import type { BuiltInRule } from "../../policy/builtIn.ts"
import * as rules from "../rules.ts"

/** `words` is a regular expression for consecutive operands. If `flags` is given, one of them must be present too. */
export type Row = readonly [tools: string, words: string, rule: BuiltInRule, flags?: string]

const awsResources = [
  "db-(instance|cluster|snapshot|cluster-snapshot)|cluster|stack|stack-set|table|bucket|file-system|volume|vpc",
  "hosted-zone|cache-cluster|replication-group|user-pool|backup-vault|repository|domain|nodegroup|distribution",
  "function|secret|stream|queue|service|auto-scaling-group|load-balancer|organization|snapshot|rest-api|user"
].join("|")

const gcloudResources =
  "projects|instances|clusters|databases|disks|buckets|networks|node-pools|deployments|services|managed-zones|backups|secrets|repositories"

const azureResources =
  "group|vm|vmss|aks|acr|server|flexible-server|db|account|container|cosmosdb|keyvault|webapp|functionapp|disk|redis|vnet|zone"

const clusterResources =
  "ns|namespaces?|no|nodes?|pvc?|persistentvolume(claim)?s?|crds?|customresourcedefinitions?|sts|statefulsets?|projects?"

const terraform = "terraform tofu terragrunt"
const docker = "docker podman nerdctl docker-compose podman-compose"

export const destructiveSubcommands: ReadonlyArray<Row> = [
  [terraform, "^(run-all )?destroy|^workspace delete", rules.destroyInfrastructure],
  [terraform, "^(run-all )?apply", rules.destroyInfrastructure, "-destroy --destroy"],
  ["pulumi", "^(destroy|down|stack rm)", rules.destroyInfrastructure],
  ["cdk cdktf aws-cdk vagrant", "^destroy", rules.destroyInfrastructure],
  ["serverless sls sst sam amplify azd", "^(remove|delete|down)", rules.destroyInfrastructure],

  [
    "aws",
    `^\\S+ (delete-(${awsResources})|terminate-(instances|environment)|schedule-key-deletion|close-account)`,
    rules.deleteCloudResource
  ],
  ["aws", "s3 rb", rules.deleteCloudStorage],
  ["aws", "s3 rm", rules.deleteCloudStorage, "--recursive"],
  ["gcloud", `(${gcloudResources}) delete`, rules.deleteCloudResource],
  ["gcloud gsutil s3cmd mc", "(^|storage )(rm|del)", rules.deleteCloudStorage, "-r -R --recursive"],
  ["gsutil s3cmd mc", "^rb|^rm \\S*\\*\\*", rules.deleteCloudStorage],
  ["rclone", "^purge", rules.deleteCloudStorage],
  ["az", `(${azureResources}) (delete|purge)`, rules.deleteCloudResource],
  ["az", "delete-batch", rules.deleteCloudStorage],
  ["doctl", "(droplet|cluster|databases?|volume|apps) (delete|rm)", rules.deleteCloudResource],
  ["heroku", "^(apps:destroy|apps:delete|destroy|addons:destroy)", rules.deleteCloudResource],
  ["fly flyctl", "^((apps?|volumes?|vol|postgres|pg|machines?) )?(destroy|delete)", rules.deleteCloudResource],
  ["vercel", "^(projects? )?(rm|remove)", rules.deleteCloudResource],
  ["netlify firebase", "^(sites:delete|database:remove|firestore:delete)", rules.deleteCloudResource],
  [
    "wrangler railway supabase neonctl",
    "^((d1|r2 bucket|kv namespace|projects?|volume) )?delete",
    rules.deleteCloudResource
  ],
  ["turso pscale", "^(db|database) (destroy|delete)", rules.deleteCloudResource],
  ["eksctl kops", "^delete (cluster|nodegroup)", rules.deleteCloudResource],
  ["gh glab", "^repo delete", rules.deleteCloudResource],
  ["gh", "^api (\\S+ )*/?repos/[^/ ]+/[^/ ]+", rules.deleteCloudResource, "DELETE -XDELETE --method=DELETE"],
  ["kafka-topics kafka-topics.sh", ".*", rules.deleteCloudResource, "--delete"],

  ["kubectl oc", `^delete (\\S*,)?(${clusterResources})([,/]\\S*)?`, rules.deleteFromCluster],
  ["kubectl oc", "^delete", rules.deleteFromCluster, "--all -A --all-namespaces"],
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
