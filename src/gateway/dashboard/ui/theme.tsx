const THEME = "breakwater theme"

export const applyTheme = (): void =>
  void (document.documentElement.dataset["theme"] = localStorage.getItem(THEME) ?? "")

const switchTheme = (): void => {
  const systems = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"
  const next = (localStorage.getItem(THEME) || systems) === "dark" ? "light" : "dark"
  localStorage.setItem(THEME, next === systems ? "" : next)
  applyTheme()
  dispatchEvent(new Event("themechange"))
}

export const ThemeButton = () => (
  <button class="plain" aria-label="Switch between light and dark" onClick={switchTheme}>
    <svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true">
      <circle cx="8" cy="8" r="6.25" fill="none" stroke="currentColor" stroke-width="1.5" />
      <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />
    </svg>
  </button>
)
