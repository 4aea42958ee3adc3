/** A table of list prices in the format of `@pydantic/genai-prices`. */
import type * as Table from "@pydantic/genai-prices"
import { priceTable } from "./table.cjs"

export interface Catalogue {
  readonly source: "installed" | "downloaded"
  readonly find: (model: string, options: Table.PriceOptions) => Table.PriceCalculationResult
}

export const installedCatalogue: Catalogue = {
  source: "installed",
  find: (model, options) => priceTable().calcPrice({}, model, options)
}

const matches = (logic: Table.MatchLogic | undefined, name: string): boolean => {
  if (!logic) return false
  if ("or" in logic) return logic.or.some((part) => matches(part, name))
  if ("and" in logic) return logic.and.every((part) => matches(part, name))
  if ("regex" in logic) return new RegExp(logic.regex).test(name)
  const text = Object.values(logic)[0]!.toLowerCase()
  if ("starts_with" in logic) return name.startsWith(text)
  if ("ends_with" in logic) return name.endsWith(text)
  return "contains" in logic ? name.includes(text) : name === text
}

/**
 * The package can swap its own table for another, but that would change it for every other user of the package in the
 * process. So the provider is chosen here, by the package's rules, and handed to it.
 */
export const catalogueOf = (source: Catalogue["source"], providers: ReadonlyArray<Table.Provider>): Catalogue => {
  const byId = (id: string) => providers.find((provider) => provider.id === id)

  const providerFor = (model: string, { providerId, providerApiUrl }: Table.PriceOptions) => {
    if (providerId) return byId(providerId) ?? providers.find((each) => matches(each.provider_match, providerId))
    if (providerApiUrl) return providers.find((each) => new RegExp(`^(?:${each.api_pattern})`).test(providerApiUrl))
    return providers.find((each) => matches(each.model_match, model))
  }

  const findAt = (provider: Table.Provider, model: string, options: Table.PriceOptions) =>
    priceTable().calcPrice({}, model, { ...options, provider: { ...provider, fallback_model_providers: [] } })

  const find: Catalogue["find"] = (model, options) => {
    const provider = providerFor(model, options)
    if (!provider) return null
    let found = findAt(provider, model, options)
    // A host that resells a maker's model does not have the maker's tiers.
    for (const maker of (provider.fallback_model_providers ?? []).flatMap((id) => byId(id) ?? []))
      found ??= findAt(maker, model, { ...options, priceContext: {} })
    return found && { ...found, provider }
  }

  return {
    source,
    find: (model, options) => {
      try {
        return find(model, options)
      } catch {
        // Another version of the package checked the download, and this one cannot read the entry.
        return null
      }
    }
  }
}
