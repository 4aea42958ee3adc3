/** Controls that show one filter of the URL and change it. They keep no value of their own, so none can go stale. */
import { useLayoutEffect, useRef } from "preact/hooks"
import { type Route, setFilters } from "../route.ts"

interface FilterProps {
  readonly params: Route["params"]
  readonly name: string
  readonly label: string
}

export const SearchFilter = ({
  params,
  name,
  label,
  ...rest
}: FilterProps & { readonly placeholder?: string; readonly list?: string }) => (
  <input
    type="search"
    aria-label={label}
    placeholder={label}
    maxLength={200}
    {...rest}
    value={params[name] ?? ""}
    onInput={({ currentTarget }) => setFilters({ [name]: currentTarget.value }, name)}
  />
)

/** `fallback` is the date that applies while the URL has none. A date that is half typed is not yet a change. */
export const DateFilter = ({ params, name, label, fallback = "" }: FilterProps & { readonly fallback?: string }) => {
  const [input, date] = [useRef<HTMLInputElement>(null), params[name] ?? fallback]
  const show = () => void (input.current!.value !== date && (input.current!.value = date))
  useLayoutEffect(show, [date])
  return (
    <label class="inline">
      {label}
      <input
        ref={input}
        type="date"
        max="9999-12-31"
        onInput={({ currentTarget: { value, validity } }) => validity.badInput || setFilters({ [name]: value }, name)}
        onBlur={show}
      />
    </label>
  )
}

/** The choice that a URL's value stands for. One that is missing or unknown stands for the first. */
export const chosen = <Choice,>(choices: Readonly<Record<string, Choice>>, value = ""): Choice =>
  Object.hasOwn(choices, value) ? choices[value]! : Object.values(choices)[0]!

export const ChoiceFilter = ({
  params,
  name,
  label,
  choices
}: FilterProps & { readonly choices: Readonly<Record<string, { readonly label: string }>> }) => (
  <select
    aria-label={label}
    value={Object.keys(choices).find((value) => choices[value] === chosen(choices, params[name]))!}
    onChange={({ currentTarget }) => setFilters({ [name]: currentTarget.value })}
  >
    {Object.entries(choices).map(([value, choice]) => (
      <option key={value} value={value}>
        {choice.label}
      </option>
    ))}
  </select>
)
