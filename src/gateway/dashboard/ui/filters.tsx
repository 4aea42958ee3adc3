/** Controls that show one filter of the URL and change it. They keep no value of their own, so none can go stale. */
import { type Route, setFilters } from "../route.ts"

interface FilterProps {
  readonly params: Route["params"]
  readonly name: string
  readonly label: string
}

export const SearchFilter = ({ params, name, label }: FilterProps) => (
  <input
    type="search"
    aria-label={label}
    placeholder={label}
    maxLength={200}
    value={params[name] ?? ""}
    onInput={({ currentTarget }) => setFilters({ [name]: currentTarget.value }, name)}
  />
)

export const DateFilter = ({ params, name, label }: FilterProps) => (
  <label class="inline">
    {label}
    <input
      type="date"
      max="9999-12-31"
      value={params[name] ?? ""}
      onInput={({ currentTarget }) => setFilters({ [name]: currentTarget.value }, name)}
    />
  </label>
)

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
