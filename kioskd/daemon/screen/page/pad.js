// The PIN pad, worked by touch or by a keypad.

const MAX_DIGITS = 12;
const FORGET_MS = 7000; // so that half a PIN is not left for the next visitor

const pad = document.getElementById("pad");
let digits = "";
let forgetting;

function setDigits(value) {
  digits = value.slice(0, MAX_DIGITS);
  document.getElementById("dots").textContent = "•".repeat(digits.length);
  clearTimeout(forgetting);
  if (digits) forgetting = setTimeout(setDigits, FORGET_MS, "");
}

export function showPad(shown) {
  pad.hidden = !shown;
  if (!shown) setDigits("");
}

export function onPad(submit, cancel) {
  function press(key) {
    if (pad.hidden) return;
    if (/^[0-9]$/.test(key)) setDigits(digits + key);
    if (key === "Backspace") setDigits(digits.slice(0, -1));
    if (key === "Enter" && digits) submit(digits);
    if (key === "Escape") cancel();
    if (["Enter", "Escape", "Delete"].includes(key)) setDigits("");
  }
  pad.addEventListener("click", ({ target, detail: byPointer }) => {
    press(target.value);
    if (byPointer) target.blur(); // or the keypad's Enter would press this key again
  });
  addEventListener("keydown", ({ key, target }) => {
    const onKey = pad.contains(target);
    if (onKey && key === "Enter") return; // it presses that key, and nothing else
    if (onKey && /^[0-9]$/.test(key)) target.blur();
    press(key);
  });
}
