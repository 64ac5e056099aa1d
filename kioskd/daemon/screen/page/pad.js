// The PIN pad, worked by touch or by a keypad.

const MAX_DIGITS = 12;
const FORGET_MS = 15000; // so that half a PIN is not left for the next visitor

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

export function onPin(submit) {
  function press(key) {
    if (pad.hidden) return;
    if (/^[0-9]$/.test(key)) setDigits(digits + key);
    if (key === "Backspace") setDigits(digits.slice(0, -1));
    if (key === "Enter" && digits) {
      submit(digits);
      setDigits("");
    }
  }
  pad.addEventListener("click", ({ target }) => {
    press(target.value);
    target.blur(); // or the keypad's Enter would press this key again
  });
  addEventListener("keydown", ({ key }) => press(key));
}
