// Light or dark: the system's choice, until the button is pressed. Paper is always light.

import { byId } from "./dom.js";

const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");

export const colour = (name) => getComputedStyle(root).getPropertyValue(`--${name}`);

export function startTheme(redraw) {
  const use = (theme, isPaper = false) => {
    root.dataset.theme = theme;
    root.classList.toggle("paper", isPaper);
    redraw();
  };
  const apply = () => use(localStorage.getItem("theme") ?? (system.matches ? "dark" : "light"));
  addEventListener("beforeprint", () => use("light", true));
  addEventListener("afterprint", apply);
  system.addEventListener("change", apply);
  byId("theme").addEventListener("click", () => {
    const isDark = root.dataset.theme !== "dark";
    if (isDark === system.matches) localStorage.removeItem("theme");
    else localStorage.setItem("theme", isDark ? "dark" : "light");
    apply();
  });
  apply();
}
