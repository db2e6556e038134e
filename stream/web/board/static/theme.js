// Light or dark: the system's choice, until the button is pressed.

import { byId } from "./dom.js";

const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");

export const colour = (name) => getComputedStyle(root).getPropertyValue(`--${name}`);

export function startTheme(redraw) {
  const apply = () => {
    root.dataset.theme = localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
    redraw();
  };
  system.addEventListener("change", apply);
  byId("theme").addEventListener("click", () => {
    const isDark = root.dataset.theme !== "dark";
    if (isDark === system.matches) localStorage.removeItem("theme");
    else localStorage.setItem("theme", isDark ? "dark" : "light");
    apply();
  });
  apply();
}
