/** Tells the person what happens during a run, without spoiling the screen of an agent that has the terminal. */
import { styleText } from "node:util"

export const say = (text: string): void =>
  console.error(`${styleText("bold", "Breakwater:", { stream: process.stderr })} ${text}`)

/** Rings the bell, writes over the top of the screen, and puts the cursor back. The agent draws over it in time. */
const overlay = (text: string): void =>
  void process.stderr.write(`\x07\x1b7\x1b[H\x1b[0;7m Breakwater: ${text} \x1b[0m\x1b[K\x1b8`)

export class Notices {
  /** An agent with a hook shows a notice itself, when it next calls that hook. */
  screen: "shared" | "agent" | "agent with hook" = "shared"
  private readonly told = new Set<string>()
  private readonly waiting: Array<string> = []

  /** Each text is told once. */
  tell(text: string, { isUrgent = false } = {}): void {
    if (this.told.has(text)) return
    this.told.add(text)
    if (this.screen === "shared") say(text)
    else if (this.screen === "agent" || isUrgent) overlay(text)
    else this.waiting.push(text)
  }

  /** The notices that no hook has shown yet. */
  take(): ReadonlyArray<string> {
    return this.waiting.splice(0)
  }
}
