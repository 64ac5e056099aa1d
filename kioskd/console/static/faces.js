// Photos, a webcam or a door's camera become faces, which are shown before any is kept.

const SHOTS = 4;
const SHOT_GAP_MS = 450;
const MAX_PHOTOS = 50;
const MAX_BYTES = 300e6;

for (const widget of document.querySelectorAll("[data-faces]")) {
  const part = (selector) => widget.querySelector(selector);
  const form = widget.closest("form");
  const say = (text) => (part("[data-status]").textContent = text);
  const video = part("video");

  const show = (crop) => {
    if ([...widget.querySelectorAll("[name=crops]")].some((box) => box.value === crop)) return;
    const label = document.createElement("label");
    const box = Object.assign(document.createElement("input"), { type: "checkbox", name: "crops", value: crop, checked: true });
    label.append(box, Object.assign(new Image(), { src: `data:image/jpeg;base64,${crop}`, alt: "Keep this face" }));
    part("[data-crops]").append(label);
    part("[name=confirmed]").checked = false; // They vouched only for those that they had seen.
    box.dispatchEvent(new Event("input", { bubbles: true }));
  };

  /** `fill` adds what is to be sent. */
  const take = async (meanwhile, fill) => {
    if ("working" in widget.dataset) return;
    widget.dataset.working = "";
    say(meanwhile);
    try {
      const body = new FormData();
      body.set("token", form.elements.token.value);
      await fill(body);
      const response = await fetch("/faces", { method: "POST", body, headers: { "X-Console": "1" } });
      const { error, crops = [], skipped = [] } = await response.json();
      crops.forEach(show);
      say([error, ...skipped, crops.length && "Untick any that is not them. Nothing is kept until you save."].filter(Boolean).join("\n"));
    } catch {
      say("The console did not answer. Try again.");
    }
    delete widget.dataset.working;
  };

  const closeWebcam = () => {
    for (const track of video.srcObject?.getTracks() ?? []) track.stop();
    part(".webcam").hidden = true;
  };

  part("[type=file]").addEventListener("change", ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (files.length > MAX_PHOTOS || files.reduce((bytes, file) => bytes + file.size, 0) > MAX_BYTES) {
      return say(`Give at most ${MAX_PHOTOS} photos, and ${MAX_BYTES / 1e6} MB, at a time.`);
    }
    take("Finding the faces…", (body) => files.forEach((file) => body.append("photos", file)));
  });

  part("[data-capture]")?.addEventListener("click", () => {
    const door = part("[data-door]").value;
    take(`Ask them to look at the camera of ${door}, and follow its screen…`, (body) => body.set("door", door));
  });

  part("[data-webcam]").addEventListener("click", async () => {
    closeWebcam();
    try {
      video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 1280, facingMode: "user" } });
      await video.play();
    } catch (error) {
      return say(`The webcam cannot be used: ${error.message}.`);
    }
    part(".webcam").hidden = false;
    part("[data-snap]").focus();
  });

  part("[data-stop]").addEventListener("click", closeWebcam);

  part("[data-snap]").addEventListener("click", () => {
    take("Ask them to turn their head a little each way…", async (body) => {
      const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
      for (let shot = 1; shot <= SHOTS; shot++) {
        canvas.getContext("2d").drawImage(video, 0, 0);
        body.append("photos", await canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 }), `Picture ${shot}`);
        if (shot < SHOTS) await new Promise((resolve) => setTimeout(resolve, SHOT_GAP_MS));
      }
      closeWebcam();
    });
  });
}
