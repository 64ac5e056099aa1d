import { connect } from "./live.js";
import { onPin, showPad } from "./pad.js";
import { DENIALS, PROMPTS, WORDS } from "./words.js";

const OUTCOME_MS = 3000;

let view = null;
let outcome = null;
let outcomeTimer;

// The page's state, the sign beside the picture, and the two lines under it.
function describe() {
  if (!view) return ["down", null, WORDS.down];
  if (outcome?.granted) return ["grant", "grant", [WORDS.grant, outcome.name]];
  if (outcome) return ["deny", "deny", [WORDS.deny, DENIALS[outcome.reason] ?? WORDS.askForHelp]];

  const words = PROMPTS[view.prompt];
  if (!view.picture && !view.pin_pad) return ["down", null, WORDS.noCamera];
  if (view.progress !== null) {
    const percent = Math.round(view.progress * 100);
    return ["enrolling", null, [(words ?? WORDS.looking)[0], WORDS.enrolling(percent)]];
  }
  const arrow = ["turn_left", "turn_right"].includes(view.prompt) ? view.prompt : null;
  if (view.present) return ["looking", arrow, words ?? WORDS.looking];
  return ["idle", null, words ?? WORDS.idle];
}

function draw() {
  const [state, sign, [headline, detail]] = describe();
  document.body.dataset.state = state;
  if (sign) document.body.dataset.sign = sign;
  else delete document.body.dataset.sign;
  setText("headline", headline);
  setText("detail", detail ?? "");
  document.getElementById("progress").style.setProperty("--progress", view?.progress ?? 0);
  document.body.classList.toggle("lit", Boolean(view?.colour));
  document.body.style.setProperty("--light", view?.colour ?? "");
  showPad(Boolean(view?.pin_pad));
}

// Only on a change, or a screen reader would repeat itself at every frame.
function setText(id, text) {
  const element = document.getElementById(id);
  if (element.textContent !== text) element.textContent = text;
}

function setOutcome(value) {
  outcome = value;
  clearTimeout(outcomeTimer);
  if (outcome) outcomeTimer = setTimeout(setOutcome, OUTCOME_MS, null);
  draw();
}

const send = connect("visitor", (newest) => {
  view = newest;
  if (view?.outcome) setOutcome(view.outcome);
  else draw();
});
onPin((pin) => send(`pin ${pin}`));
addEventListener("contextmenu", (event) => event.preventDefault());
