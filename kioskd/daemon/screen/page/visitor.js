import { say, setLanguage } from "./language.js";
import { connect } from "./live.js";
import { onPad, showPad } from "./pad.js";
import { DENIALS, PROMPTS, START_AGAIN, TRY_AGAIN, WORDS } from "./words.js";

const OUTCOME_MS = 3000;

let view = null;
let outcome = null;
let outcomeTimer;

const CHALLENGES = ["turn_left", "turn_right", "watch_light"];
const NEED_NO_CAMERA = ["standing_open", "fire_release"];

function afterDenial() {
  if (outcome.wait) return say(WORDS.waitFor, outcome.wait);
  const words = DENIALS[outcome.reason] ?? WORDS.askForHelp;
  // Where a face alone makes no attempt, looking at the camera again would do nothing.
  return words === TRY_AGAIN ? (START_AGAIN[view.prompt] ?? words) : words;
}

// The page's state, the sign beside the picture, and the two lines under it.
function describe() {
  if (!view) return ["down", null, WORDS.down];
  if (outcome?.granted) return ["grant", "grant", [WORDS.grant, outcome.name]];
  if (!view.picture && !view.pin_pad && !outcome && !NEED_NO_CAMERA.includes(view.prompt)) {
    return ["down", null, view.covered ? WORDS.covered : WORDS.noCamera];
  }
  if (outcome) return ["deny", "deny", [WORDS.deny, afterDenial()]];

  let words = PROMPTS[view.prompt];
  if (view.prompt === "wait" && view.wait) words = [words[0], say(WORDS.waitFor, view.wait)];
  if (view.progress !== null) {
    const percent = Math.round(view.progress * 100);
    return ["enrolling", null, [(words ?? WORDS.looking)[0], say(WORDS.enrolling, percent)]];
  }
  const arrow = ["turn_left", "turn_right"].includes(view.prompt) ? view.prompt : null;
  if (view.present) return ["looking", arrow, words ?? WORDS.looking];
  return ["idle", null, words ?? WORDS.idle];
}

function draw() {
  if (view) setLanguage(view.language);
  const [state, sign, [headline, detail]] = describe();
  document.body.dataset.state = state;
  if (sign) document.body.dataset.sign = sign;
  else delete document.body.dataset.sign;
  setText("headline", say(headline));
  setText("detail", state === "grant" ? (detail ?? "") : say(detail)); // a name stays as it is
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
  const isOver = !view?.stands || CHALLENGES.includes(view.prompt);
  if (view?.outcome && view.outcome.reason !== "cancelled") setOutcome(view.outcome);
  else if (isOver || view.outcome) setOutcome(null);
  else draw();
});
onPad(
  (pin) => send(`pin ${pin}`),
  () => send("cancel"),
);
addEventListener("contextmenu", (event) => event.preventDefault());
