export const download = (name: string, parts: ReadonlyArray<BlobPart>): void => {
  const href = URL.createObjectURL(new Blob([...parts]))
  Object.assign(document.createElement("a"), { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}
