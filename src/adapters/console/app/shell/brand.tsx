import type { JSX } from "preact";

const ICON = new URL("console.svg", import.meta.url).href;

export const Brand = (): JSX.Element => (
  <span class="brand">
    <img src={ICON} alt="" width={22} height={22} /> Fenceline
  </span>
);
