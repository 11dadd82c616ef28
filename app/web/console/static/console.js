// What every page does: forms that keep what was typed when they are refused, dialogs, and the search key.

const UNANSWERED = "O Liquida não respondeu. Antes de repetir, confira em outra aba se a ação foi feita.";

function showError(form, message) {
  form.querySelector(".form-error")?.remove();
  if (!message) return;
  const line = Object.assign(document.createElement("p"), { className: "form-error", textContent: message });
  line.setAttribute("role", "alert");
  const buttons = form.querySelector(".buttons");
  buttons ? buttons.before(line) : form.append(line);
}

async function send(form, button) {
  const fields = new FormData(form, button);
  const response = await fetch(button?.getAttribute("formaction") ?? form.getAttribute("action"), {
    method: "POST",
    body: form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields),
    headers: { "X-Requested-With": "console" },
  });
  if (response.status === 204) {
    location.assign(response.headers.get("Location"));
    return true;
  }
  const html = await response.text();
  if (response.ok) {
    const result = form.querySelector("[data-result]");
    result.innerHTML = html;
    result.scrollIntoView({ block: "nearest" });
  } else {
    const page = new DOMParser().parseFromString(html, "text/html");
    showError(form, page.querySelector("[role=alert]")?.textContent ?? UNANSWERED);
  }
  return false;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  showError(form, null);
  let leaving = false;
  try {
    leaving = await send(form, event.submitter);
  } catch {
    showError(form, form.dataset.unsent ?? UNANSWERED);
  }
  if (!leaving) form.ariaBusy = null;
});

// A preview speaks of what was chosen when it was made.
document.addEventListener("change", ({ target }) => {
  if (target.name !== "motivo" && !target.closest("[data-result]")) target.form?.querySelector("[data-result]")?.replaceChildren();
  if (target.type === "file") {
    const { limit } = target.dataset;
    const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
    target.setCustomValidity(size > limit ? `O envio passa de ${limit / 2 ** 20} MB: divida-o.` : "");
  }
});

// A preview may put its own button under the pointer. The second half of a double click has not read it.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-result] button")) event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) {
    const dialog = document.getElementById(opener.dataset.opens);
    const form = dialog.querySelector("form");
    if (opener.dataset.action) {  // One dialog serves every payment on the page.
      form.reset();
      form.setAttribute("action", opener.dataset.action);
      form.querySelector("[data-subject]").textContent = opener.dataset.subject;
    }
    for (const [name, value] of new URLSearchParams(opener.dataset.fills)) form.elements[name].value = value;
    dialog.querySelector("[data-result]").replaceChildren();
    showError(form, null);
    dialog.showModal();
  }
  // Choosing the same file again, once it has been corrected, must count as a change.
  if (target.type === "file") {
    target.value = "";
    target.dispatchEvent(new Event("change", { bubbles: true }));
  }
  target.closest("[data-closes]")?.closest("dialog").close();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  document.querySelector("[type=search]")?.select();
});

// The back button restores a page as it was left: in the middle of sending.
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));

// A worker has the file. The page shows how far it is, and loads the result when there is one.
async function follow(box, wait) {
  const response = await fetch(box.dataset.progress, { redirect: "manual" }).catch(() => null);
  if (response?.status === 200) box.innerHTML = await response.text();
  else if (response && response.status < 500) return location.reload();
  setTimeout(follow, wait, box, Math.min(wait * 2, 1000));
}
document.querySelectorAll("[data-progress]").forEach((box) => follow(box, 100));

// On a phone the menu is a strip that scrolls sideways.
const here = document.querySelector(".side nav [aria-current]");
here?.parentElement.scrollTo({ left: here.offsetLeft - innerWidth / 3 });
