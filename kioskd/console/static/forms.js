// Forms are sent in the background, so that a refusal leaves all that was typed where it is.

const dialog = document.querySelector("#ask");
const NO_ANSWER = "The console did not answer, so this may not have been done. Check, then try again.";

/** Resolves to whether they said yes. With no `yes`, it only tells them something. */
function ask(sentence, yes) {
  const [dismiss, agree] = dialog.querySelectorAll("button");
  dialog.querySelector("p").textContent = sentence;
  dismiss.textContent = yes ? "Cancel" : "Close";
  agree.textContent = yes ?? "";
  agree.hidden = !yes;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

/** Not by fetch, which cannot follow an upload's progress. */
function post(path, body, bar) {
  const request = new XMLHttpRequest();
  request.open("POST", path);
  request.setRequestHeader("X-Console", "1");
  request.responseType = "json";
  if (bar) {
    bar.hidden = false;
    request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  }
  return new Promise((resolve) => {
    request.onloadend = () => {
      if (bar) bar.hidden = true;
      resolve(request.response ?? { error: NO_ANSWER });
    };
    request.send(body);
  });
}

function refuse(form, { error, code, seen }) {
  const place = form.querySelector(".submit .error");
  if (!place) return ask(error);
  place.textContent = error;
  place.hidden = false;
  if (seen !== undefined) form.elements.seen.value = seen;
  const remedy = form.querySelector(`[data-on-error="${code}"]`);
  if (remedy) remedy.hidden = false;
  (remedy ?? place).scrollIntoView({ block: "nearest" });
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post" || "download" in form.dataset) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  // Read now: a live part of the page may be replaced while they think it over.
  const fields = new FormData(form, event.submitter);
  const { confirm, limit } = form.dataset;
  if (confirm && !(await ask(confirm, event.submitter.textContent.trim()))) return;
  if (form.querySelector("[data-faces][data-working]")) {
    return refuse(form, { error: "The faces are not ready yet. Look at them first." });
  }
  if ([...fields.values()].reduce((bytes, value) => bytes + (value.size ?? 0), 0) > limit) {
    return refuse(form, { error: `That is over the limit of ${limit / 1e9} GB.` });
  }
  form.ariaBusy = "true";
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const answer = await post(form.getAttribute("action"), body, form.querySelector("progress"));
  if (answer.go) {
    form.classList.remove("edited");
    location.assign(answer.go);
    setTimeout(() => (form.ariaBusy = null), 3000); // They may choose to stay.
  } else {
    form.ariaBusy = null;
    refuse(form, answer);
  }
});

function showChosenParts() {
  for (const part of document.querySelectorAll("[data-when]")) {
    const [name, value] = part.dataset.when.split("=");
    part.hidden = part.closest("form").elements[name].value !== value;
  }
}

document.addEventListener("input", ({ target }) => {
  if ("narrow" in target.dataset) {
    for (const chip of target.nextElementSibling.children) {
      chip.hidden = !chip.textContent.toLowerCase().includes(target.value.toLowerCase());
    }
  } else if (target.name) {
    target.closest("form.long")?.classList.add("edited");
    showChosenParts();
  }
});

addEventListener("pageshow", showChosenParts);
showChosenParts();

addEventListener("beforeunload", (event) => {
  if (document.querySelector("form.edited")) event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  if (button?.matches(".menu")) button.ariaExpanded = String(button.ariaExpanded !== "true");
  if (button?.matches("[data-print]")) print();
  if (button?.dataset.copy) {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.textContent = "Copied";
  }
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  // A card reader that types ends with Enter, which must not send half a form.
  if (key === "Enter" && target.matches("[name=card], [data-narrow]")) event.preventDefault();
  const search = document.querySelector("[role=search] [type=search]");
  if (key === "/" && search && !target.matches("input, select")) {
    event.preventDefault();
    search.select();
  }
});

for (const zone of document.querySelectorAll(".drop")) {
  for (const name of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(name, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name !== "drop") return;
      const input = zone.querySelector("[type=file]");
      input.files = event.dataTransfer.files;
      input.dispatchEvent(new Event("change"));
    });
  }
}
