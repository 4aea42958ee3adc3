import { strToU8, Zip, ZipDeflate } from "fflate"
import { CHECKPOINT, HASHES, LEFT_OUT, leftOutFile, linesFor, RECEIPTS } from "../../../domain/log/exportFiles.ts"
import { call } from "../api.ts"
import { download } from "../ui/download.ts"

/** Downloads the same files as `breakwater audit export`, as a zip. Gives how many receipts it left out. */
export const downloadLog = async (onShare: (share: number) => void): Promise<number> => {
  const { checkpoint, signedSize, size, pruned, problem } = await call("log", {})
  if (checkpoint === null) throw new Error(`The log has never been signed. ${problem}`)
  const parts: Array<BlobPart> = []
  const zip = new Zip()
  const zipped = new Promise<void>((resolve, reject) => {
    zip.ondata = (error, chunk, isLast) => {
      if (error) return reject(error)
      parts.push(new Blob([chunk as Uint8Array<ArrayBuffer>]))
      if (isLast) resolve()
    }
  })
  const add = (name: string) => {
    const file = new ZipDeflate(name, { level: 3 })
    zip.add(file)
    return file
  }
  const [receipts, hashes] = [add(RECEIPTS), add(HASHES)]

  for (let from = 0; from < signedSize;) {
    const page = await call("leaves", { from, to: signedSize })
    const lines = linesFor(page, pruned)
    receipts.push(strToU8(lines.receipts))
    hashes.push(strToU8(lines.hashes))
    from = (page.at(-1)?.index ?? signedSize) + 1
    onShare(from / signedSize)
  }
  for (const file of [receipts, hashes]) file.push(new Uint8Array(), true)
  if (size > signedSize) add(LEFT_OUT).push(strToU8(leftOutFile(signedSize, size)), true)
  add(CHECKPOINT).push(strToU8(checkpoint), true)
  zip.end()
  await zipped
  download("receipts.zip", parts)
  return size - signedSize
}
