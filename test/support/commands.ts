/** One command a line, with backslashes as written. `⏎` is a line break, and `§` a `$` that a template would take. */
export const commands = ({ raw: [text] }) =>
  text
    .trim()
    .split("\n")
    .map((line) => line.trim().replaceAll("⏎", "\n").replaceAll("§", "$"))
