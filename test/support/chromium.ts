import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"

export const NO_CHROMIUM = "Chromium was not found, so the dashboard's tests are skipped. Install Debian's chromium."

export const chromiumPath = process.env.PATH.split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
  .find(existsSync)
