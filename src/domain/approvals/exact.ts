/** Turns a call's arguments into JSON in which different values stay different. Approvals and receipts are bound to it. */
import { EventEmitter } from "node:events"
import { types } from "node:util"
import type { Json } from "effect/Schema"
import { isPlainObject, isTemplate, MAX_DEPTH, MAX_VALUES } from "../util/plainData.ts"

/**
 * For a receipt, a class instance with more values than this is treated as a service, since reading it would slow every
 * call.
 */
const MAX_INSTANCE_VALUES = 5000

class TooMuch extends Error {}

const handle = (kind: string): Json => ({ $handle: kind })

const isLive = (value: object): boolean =>
  value instanceof EventEmitter || value instanceof EventTarget || types.isPromise(value)

const identities = new WeakMap<object, string>()

/** An object that cannot be read gets a random id, so that it matches only itself. */
const hidden = (instance: object) => {
  if (!identities.has(instance)) identities.set(instance, crypto.randomUUID())
  return { $hidden: identities.get(instance)! }
}

const hasPrivateFields = (kind: unknown): boolean =>
  typeof kind === "function" &&
  (/\.#[\w$]/.test(Function.prototype.toString.call(kind)) || hasPrivateFields(Object.getPrototypeOf(kind)))

/** Its own fields, and those that it inherits. */
const descriptorsOf = (object: object | null): Array<[string, PropertyDescriptor]> =>
  object === null || object === Object.prototype
    ? []
    : [
        ...descriptorsOf(Object.getPrototypeOf(object)),
        ...Object.keys(object).map((key): [string, PropertyDescriptor] => [
          key,
          Object.getOwnPropertyDescriptor(object, key)!
        ])
      ]

const contentsOf = (instance: object): unknown => {
  if (ArrayBuffer.isView(instance))
    return Buffer.from(instance.buffer, instance.byteOffset, instance.byteLength).toString("base64")
  if (types.isAnyArrayBuffer(instance)) return Buffer.from(instance).toString("base64")
  if (instance instanceof Request)
    return {
      method: instance.method,
      url: instance.url,
      headers: instance.headers,
      ...(instance.body && hidden(instance))
    }
  if (types.isRegExp(instance)) return String(instance)
  if ([Map, Set, URLSearchParams, Headers, FormData].some((kind) => instance instanceof kind))
    return Array.from(instance as Iterable<unknown>)
  return "toJSON" in instance && typeof instance.toJSON === "function" ? instance.toJSON() : undefined
}

/**
 * A value that JSON cannot hold becomes an object with one key, such as `$Date`. Returns `undefined` if the data is too
 * large or deep.
 */
export const exactData = (root: unknown, maxInstanceValues = MAX_INSTANCE_VALUES): Json | undefined => {
  const open = new Set<unknown>()
  let left = MAX_VALUES

  const fields = (object: object): Record<string, Json> =>
    Object.fromEntries(
      descriptorsOf(object).flatMap(([key, { value, get }]) =>
        value === undefined && !get ? [] : [[key.toWellFormed(), get ? handle("getter") : describe(value)]]
      )
    )

  const instance = (value: object): Json => {
    const kind = String(value.constructor?.name).toWellFormed()
    if (isLive(value)) return handle(kind)
    const contents = contentsOf(value)
    if (contents !== undefined) return { [`$${kind}`]: describe(contents) }

    const spared = Math.max(0, left - maxInstanceValues)
    left -= spared
    try {
      const shown = fields(value)
      const isWhole = Object.keys(shown).length > 0 && !hasPrivateFields(value.constructor)
      return { [`$${kind}`]: isWhole ? shown : { ...shown, ...hidden(value) } }
    } catch (error) {
      if (spared === 0) throw error
      return handle(kind)
    } finally {
      left += spared
    }
  }

  const describe = (value: unknown): Json => {
    if (--left < 0 || open.size > MAX_DEPTH) throw new TooMuch()
    if (value === null || value === undefined) return null
    if (typeof value === "boolean") return value
    if (typeof value === "string") return value.isWellFormed() ? value : { $string: JSON.stringify(value) }
    if (typeof value === "number") return Number.isFinite(value) ? value : { $number: String(value) }
    if (typeof value === "bigint") return { $bigint: String(value) }
    if (typeof value !== "object") return handle(typeof value)
    if (types.isProxy(value)) return handle("proxy")
    if (open.has(value)) return handle("cycle")
    open.add(value)
    try {
      if (Array.isArray(value)) return Array.from(value, describe)
      return isPlainObject(value) ? fields(value) : instance(value)
    } finally {
      open.delete(value)
    }
  }

  try {
    return describe(root)
  } catch {
    return undefined
  }
}

/**
 * Makes a copy that the caller can no longer change. Getters and proxies are read once. A class instance cannot be
 * copied safely, so it is kept, and the approval's binding catches any change to it.
 */
export const pinned = <A>(root: A): A => {
  const copies = new Map<unknown, unknown>()

  const copy = (value: unknown, depth: number): unknown => {
    if (typeof value !== "object" || value === null || depth > MAX_DEPTH || isTemplate(value)) return value
    if (copies.has(value)) return copies.get(value)
    const prototype: object | null = Object.getPrototypeOf(value)
    const inner = (item: unknown) => copy(item, depth + 1)
    const begin = <Empty>(empty: Empty): Empty => (copies.set(value, empty), empty)

    if (prototype === Date.prototype) return new Date(value as Date)
    if (Buffer.isBuffer(value)) return Buffer.from(value)
    if (types.isTypedArray(value)) return value.slice()
    if (prototype === Set.prototype)
      return [...(value as Set<unknown>)].reduce<Set<unknown>>((set, item) => set.add(inner(item)), begin(new Set()))
    if (prototype === Map.prototype)
      return [...(value as Map<unknown, unknown>)].reduce(
        (map, [key, item]) => map.set(key, inner(item)),
        begin(new Map())
      )
    const isData = Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null
    if (!isData) return value

    const own: object = begin(
      Array.isArray(value) ? Object.assign([], { length: value.length }) : Object.create(prototype)
    )
    for (const key of Reflect.ownKeys(value)) {
      const { enumerable = false } = Object.getOwnPropertyDescriptor(value, key) ?? {}
      if (Object.hasOwn(own, key)) continue
      Object.defineProperty(own, key, {
        value: inner(Reflect.get(value, key)),
        enumerable,
        writable: true,
        configurable: true
      })
    }
    return own
  }
  return copy(root, 0) as A
}
