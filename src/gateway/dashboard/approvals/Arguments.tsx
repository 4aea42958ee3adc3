import type { Json } from "effect/Schema"
import { useMemo, useState } from "preact/hooks"
import { linesOf } from "../../../domain/approvals/lines.ts"
import { count, visible } from "../format.ts"
import { runsOf } from "./direction.ts"

const FOLDED_VALUES = 12
/** The first 8 lines of a value, or its first 600 characters. */
const foldedOf = (text: string): string => /^.{0,600}/su.exec(text)![0].split("\n", 8).join("\n")

const Literal = ({ text }: { readonly text: string }) => (
  <>
    {runsOf(text.split("\n").map(visible).join("\n")).map((run, index) =>
      run.isRightToLeft ? (
        <bdi key={index} dir="rtl">
          {run.text}
        </bdi>
      ) : (
        run.text
      )
    )}
  </>
)

const lengthOf = (lines: ReadonlyArray<readonly [string, string]>) =>
  lines.reduce((sum, [, text]) => sum + text.length, 0)

export const Arguments = ({ args }: { readonly args: Json }) => {
  const [isOpen, setOpen] = useState(false)
  const { list, hidden } = useMemo(() => {
    const all = linesOf(args)
    const folded = all.slice(0, FOLDED_VALUES).map(([label, text]) => [label, foldedOf(text)] as const)
    const list = (isOpen ? all : folded).map(([label, text], index) => (
      <div key={label}>
        <dt>
          <Literal text={label} />
        </dt>
        <dd class={text === all[index]![1] ? "" : "cut"}>
          <Literal text={text} />
        </dd>
      </div>
    ))
    return { list, hidden: lengthOf(all) - lengthOf(folded) }
  }, [args, isOpen])

  return (
    <>
      <dl class="call">{list}</dl>
      {hidden > 0 && (
        <button class="fold" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? "Show less" : `Show ${count(hidden)} more characters`}
        </button>
      )}
    </>
  )
}
