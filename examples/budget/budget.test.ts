/** Copy this folder into a project that has the package, and run `node --test`. `tsc` needs `allowImportingTsExtensions`. */
import { test } from "node:test"
import { budgetContract } from "breakwater/testing"
import { layerJournalBudget } from "./budget.ts"

for (const { name, run } of budgetContract(layerJournalBudget)) test(name, run)
