/** Tells the person what happens during a run, without spoiling the screen of an agent that has the terminal. */
import { styleText } from "node:util"

export const say = (text: string): void =>
  console.error(`${styleText("bold", "Breakwater:", { stream: process.stderr })} ${text}`)

/** Writes over the top of the screen, and puts the cursor back. */
const atTop = (escapes: string): void => void process.stderr.write(`\x1b7\x1b[H\x1b[0m${escapes}\x1b8`)

/** Rings the bell, and shows a line for each sentence. The function that it returns erases them. */
const overlay = (text: string): (() => void) => {
  const width = process.stderr.columns ?? 80
  const rows = `Breakwater: ${text}`.split(/(?<=\.) /).flatMap((line) => line.match(new RegExp(`.{1,${width}}`, "gu"))!)
  atTop(`\x07${rows.map((row) => `\x1b[2K\x1b[7m${row}\x1b[0m`).join("\r\n")}`)
  return () => atTop(rows.map(() => "\x1b[2K").join("\r\n"))
}

/**
 * An agent that was ended may have had no time to restore the terminal. This leaves the alternate screen, turns off mouse,
 * focus and paste reports, shows the cursor, and clears what is below it.
 */
export const restoreTerminal = (): void =>
  void process.stdout.write("\x1b[?1047;1000;1002;1003;1004;1006;2004l\x1b[?25h\x1b[0m\r\n\x1b[J")

export class Notices {
  /** An agent with a hook shows a notice itself, when it next calls that hook. */
  screen: "shared" | "agent" | "agent with hook" = "shared"
  private readonly told = new Set<string>()
  private readonly waiting: Array<string> = []

  /** Each text is told once. */
  tell(text: string): void {
    if (this.told.has(text)) return
    this.told.add(text)
    if (this.screen === "agent with hook") this.waiting.push(text)
    else this.show(text)
  }

  /** For a wait, during which no hook is called. Call what it returns once the wait is over. */
  show(text: string): () => void {
    if (this.screen === "shared") return (say(text), () => {})
    let erase: (() => void) | undefined = overlay(text)
    return () => {
      if (this.screen !== "shared") erase?.()
      erase = undefined
    }
  }

  /** The notices that no hook has shown yet. */
  take(): ReadonlyArray<string> {
    return this.waiting.splice(0)
  }
}
