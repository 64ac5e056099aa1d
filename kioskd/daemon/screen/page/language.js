// Puts the English of words.js and of the page into the door's language.

import ar from "./languages/ar.js";
import de from "./languages/de.js";
import es from "./languages/es.js";
import fr from "./languages/fr.js";
import pt from "./languages/pt.js";
import zh from "./languages/zh.js";

export const LANGUAGES = { ar, de, es, fr, pt, zh };

const root = document.documentElement;
const keys = [...document.querySelectorAll(".word")].map((key) => [key, key.textContent]);
const labelled = [...document.querySelectorAll("[aria-label]")].map((it) => [it, it.ariaLabel]);

export function say(english, value) {
  return (LANGUAGES[root.lang]?.[english] ?? english).replace("{}", value);
}

export function setLanguage(code) {
  if (code === root.lang) return;
  root.lang = code;
  root.dir = code === "ar" ? "rtl" : "ltr";
  for (const [key, english] of keys) key.textContent = say(english);
  for (const [element, english] of labelled) element.ariaLabel = say(english);
}
