import { connect } from "./live.js";

const NOTHING = "–";

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function marksFor({ box: [x, y, width, height], eyes }) {
  const rings = eyes.map(([cx, cy]) => shape("circle", { cx, cy, r: width / 20 }));
  return [shape("rect", { x, y, width, height, rx: width / 20 }), ...rings];
}

function readings(view) {
  if (!view) return { advice: "kioskd is not running." };
  if (view.covered) return { advice: "The camera is covered, or there is no light." };
  if (!view.picture) return { advice: "The camera sends no picture." };
  const [nearest] = view.faces;
  return {
    summary: `${view.size.join(" × ")}, faces: ${view.faces.length}`,
    scene: `${Math.round(view.brightness)} of 255`,
    advice: nearest ? (nearest.advice ?? "The picture is good.") : "Stand where visitors will.",
    "width-target": `${view.least.width} or more`,
    "exposure-target": `${view.least.exposure} to ${view.burnt_out}`,
    "sharpness-target": `${view.least.sharpness} or more`,
    width: nearest && `${nearest.box[2]} px`,
    exposure: nearest && `${Math.round(nearest.brightness)} of 255`,
    sharpness: nearest?.sharpness.toFixed(2),
  };
}

connect("installer", (view) => {
  const faces = view?.faces ?? [];
  const marks = document.getElementById("marks");
  if (view?.size) marks.setAttribute("viewBox", `0 0 ${view.size.join(" ")}`);
  marks.replaceChildren(...faces.flatMap(marksFor));

  const shown = readings(view);
  for (const element of document.querySelectorAll("aside [id]")) {
    element.textContent = shown[element.id] ?? NOTHING;
  }
  document.getElementById("advice").classList.toggle("good", faces.length > 0 && !faces[0].advice);
});
