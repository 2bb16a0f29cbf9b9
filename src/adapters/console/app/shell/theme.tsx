import type { JSX } from "preact";
import { keep, recall } from "../kept.ts";

const THEMES = ["System", "Light", "Dark"];

export function applyTheme(theme = recall<string>("theme", "localStorage") ?? "System"): void {
  document.documentElement.dataset.theme = theme;
}

function choose(theme: string): void {
  keep("theme", theme, "localStorage");
  applyTheme(theme);
}

export const ThemePicker = (): JSX.Element => (
  <select aria-label="Theme" onChange={({ currentTarget }) => choose(currentTarget.value)}>
    {THEMES.map((theme) => (
      <option value={theme} selected={theme === document.documentElement.dataset.theme}>
        {theme} theme
      </option>
    ))}
  </select>
);
