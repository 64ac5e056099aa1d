// A week of half hours to drag over. The text under it is what is sent, and the server reads that.

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const SLOTS = 48;
const HOLIDAYS_TOO = " +holidays";

const clock = (slot) => `${String(slot >> 1).padStart(2, "0")}:${slot % 2 ? "30" : "00"}`;
const element = (tag, className, textContent = "") => Object.assign(document.createElement(tag), { className, textContent });

/** The first and last index of each run of true values. */
function runs(values) {
  return [...values.map(Number).join("").matchAll(/1+/g)].map(({ 0: run, index }) => [index, index + run.length - 1]);
}

function inWords(marked, suffix) {
  const daysByHours = new Map();
  DAYS.forEach((_, day) => {
    for (const [first, last] of runs(marked.slice(day * SLOTS, (day + 1) * SLOTS))) {
      const hours = `${clock(first)}-${clock(last + 1)}`;
      if (!daysByHours.has(hours)) daysByHours.set(hours, DAYS.map(() => false));
      daysByHours.get(hours)[day] = true;
    }
  });
  const span = ([first, last]) => (first === last ? DAYS[first] : `${DAYS[first]}-${DAYS[last]}`);
  return [...daysByHours].map(([hours, days]) => `${runs(days).map(span).join(",")} ${hours}${suffix}`).join("; ");
}

for (const widget of document.querySelectorAll("[data-week]")) {
  const grid = widget.querySelector(".week-grid");
  const text = widget.querySelector("[type=text]");
  const problem = widget.querySelector("[data-week-error]");
  const cells = [];
  let marked = Array(DAYS.length * SLOTS).fill(false);
  let drag;

  grid.append(element("span", ""));
  for (let slot = 0; slot < SLOTS; slot += 6) grid.append(element("span", "hour", clock(slot).slice(0, 2)));
  for (const day of DAYS) {
    const row = Array.from({ length: SLOTS }, (_, slot) => element("i", slot % 2 ? "odd" : ""));
    row.forEach((cell, slot) => (cell.title = `${clock(slot)} to ${clock(slot + 1)}`));
    grid.append(element("span", "", day[0].toUpperCase() + day.slice(1)), ...row);
    cells.push(...row);
  }

  const draw = () => cells.forEach((cell, index) => cell.classList.toggle("on", marked[index]));

  const readText = async () => {
    const asked = text.value;
    const response = await fetch(`/hours?${new URLSearchParams({ text: asked })}`, { headers: { "X-Console": "1" } });
    const answer = await response.json();
    if (asked !== text.value) return;
    problem.hidden = !answer.error;
    problem.textContent = answer.error ?? "";
    marked = answer.cells ?? marked;
    draw();
  };

  const paint = ({ clientX, clientY }) => {
    const end = cells.indexOf(document.elementFromPoint(clientX, clientY));
    if (!drag || end < 0) return;
    const between = (part, index) => (part(index) - part(drag.start)) * (part(index) - part(end)) <= 0;
    const inside = (index) => between((at) => at % SLOTS, index) && between((at) => Math.floor(at / SLOTS), index);
    marked = drag.before.map((on, index) => (inside(index) ? !drag.before[drag.start] : on));
    text.value = inWords(marked, drag.suffix);
    text.dispatchEvent(new Event("input", { bubbles: true }));
    problem.hidden = true;
    draw();
  };

  grid.addEventListener("pointerdown", (event) => {
    const start = cells.indexOf(event.target);
    const onHolidays = text.value.split(";").every((window) => window.trim().endsWith(HOLIDAYS_TOO));
    if (start >= 0) drag = { start, before: marked, suffix: onHolidays ? HOLIDAYS_TOO : "" };
    paint(event);
  });
  document.addEventListener("pointermove", (event) => drag && paint(event));
  for (const name of ["pointerup", "pointercancel"]) document.addEventListener(name, () => (drag = null));
  text.addEventListener("change", readText);
  if (text.value) readText();
}
