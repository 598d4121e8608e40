const KEY = "skerry.theme";

export function restoreTheme(): void {
  const theme = localStorage.getItem(KEY);
  if (theme) document.documentElement.dataset.theme = theme;
}

/** Until this is used, the theme follows the system. */
export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.setItem(KEY, (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark");
  restoreTheme();
}
