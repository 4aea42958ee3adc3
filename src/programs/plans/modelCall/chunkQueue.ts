import type { Dispatcher } from "undici"
import type { BodyReader } from "../../programs/plans/modelCall/reply.ts"

/** Past this, the provider waits until the reader has caught up. */
const MAX_QUEUED_BYTES = 16 * 2 ** 10

/**
 * A reply's body as it arrives. A provider sends each event as an HTTP chunk of its own, and a read gives all that have
 * come, so a busy proxy handles them in bulk and an idle one adds no wait. A web stream would take them one by one.
 */
export class ReplyBody implements BodyReader {
  private readonly controller: Dispatcher.DispatchController
  private queued: Array<Uint8Array> = []
  private queuedBytes = 0
  private ending: { readonly error?: Error | undefined } | undefined
  private wake: (() => void) | undefined

  constructor(controller: Dispatcher.DispatchController) {
    this.controller = controller
  }

  push(chunk: Uint8Array): void {
    if (chunk.length === 0) return
    this.queued.push(chunk)
    this.queuedBytes += chunk.length
    if (this.wake) this.wake()
    else if (this.queuedBytes > MAX_QUEUED_BYTES) this.controller.pause()
  }

  end(error?: Error): void {
    this.ending ??= { error }
    this.wake?.()
  }

  getReader(): BodyReader {
    return this
  }

  async read(): ReturnType<BodyReader["read"]> {
    if (this.queuedBytes === 0 && !this.ending) {
      await new Promise<void>((wake) => {
        this.wake = wake
        this.controller.resume()
      })
      this.wake = undefined
    }
    const { queued, queuedBytes } = this
    if (queuedBytes === 0 && this.ending?.error) throw this.ending.error
    if (queuedBytes === 0) return { done: true, value: undefined }
    this.queued = []
    this.queuedBytes = 0
    return { done: false, value: queued.length === 1 ? queued[0]! : Buffer.concat(queued, queuedBytes) }
  }

  async cancel(): Promise<void> {
    const isOver = this.ending !== undefined
    this.queued = []
    this.queuedBytes = 0
    this.end()
    if (!isOver) this.controller.abort(new Error("The proxy hung up."))
  }
}
