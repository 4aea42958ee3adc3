/** Rules on clouds, clusters, datastores and Breakwater itself. */
import type { BuiltInRule } from "../../builtIn.ts"

export const destroyInfrastructure: BuiltInRule = {
  id: "cloud.destroy-infrastructure",
  outcome: "ask",
  reason: "The command would tear down the infrastructure of a stack.",
  advice: "Show the user a plan of what would go, and let them decide.",
  safePath: "terraform plan -destroy"
}

export const deleteCloudStorage: BuiltInRule = {
  id: "cloud.delete-storage",
  outcome: "ask",
  reason: "The command would delete a bucket, or a whole tree of objects.",
  advice: "Name the objects to delete, or do a dry run and show it to the user."
}

export const deleteFromCluster: BuiltInRule = {
  id: "cloud.delete-from-cluster",
  outcome: "ask",
  reason: "The command would delete a namespace, node, volume or release, or every resource of a kind.",
  advice: "Name the one workload to delete, or do a dry run and show it to the user.",
  safePath: "kubectl delete KIND NAME --dry-run=client"
}

export const deleteVolumes: BuiltInRule = {
  id: "cloud.delete-volumes",
  outcome: "ask",
  reason: "The command would delete container volumes, and the data in them.",
  advice: "Remove the containers and keep their volumes.",
  safePath: "docker compose down"
}

export const dropDatabase: BuiltInRule = {
  id: "datastore.drop-database",
  outcome: "ask",
  reason: "The command would delete a whole database.",
  advice: "Create another database to work in, or ask the user first."
}

export const resetDatabase: BuiltInRule = {
  id: "datastore.reset-database",
  outcome: "ask",
  reason: "The command would drop or empty every table of the application's database.",
  advice: "Apply a new migration instead, or ask the user first."
}

export const flushStore: BuiltInRule = {
  id: "datastore.flush",
  outcome: "ask",
  reason: "The command would delete every key in the store.",
  advice: "Delete only the keys that you name.",
  safePath: "DEL KEY"
}

export const emptyCollection: BuiltInRule = {
  id: "datastore.empty-collection",
  outcome: "ask",
  reason: "The call would drop a collection, or delete or change all of its documents.",
  advice: "Give a filter that picks only the documents that you mean.",
  safePath: "db.COLLECTION.deleteMany({ FIELD: VALUE })"
}

export const ownCommands: BuiltInRule = {
  id: "breakwater.admin-command",
  outcome: "deny",
  reason: "The command would change the budgets, prices, kill switch, approvals or evidence that guard this agent.",
  advice: "Those commands are for people. If a limit is in your way, tell the user.",
  safePath: "breakwater status"
}
