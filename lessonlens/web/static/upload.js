import { notice, on, refresh, send } from "./page.js";

const form = document.getElementById("upload");
const MAX_BYTES = 50 * 2 ** 20;
const WORDS = { waiting: "waiting", running: "reading…", imported: "is ready", unchanged: "was already here", failed: "could not be read" };
const isActive = (job) => ["waiting", "running"].includes(job.status);
const rows = new Map();
let watching = false;

function show(job) {
  if (!rows.has(job.id)) {
    rows.set(job.id, document.getElementById("job").content.firstElementChild.cloneNode(true));
    document.getElementById("jobs").append(rows.get(job.id));
  }
  const [name, status, link, bar, messages] = rows.get(job.id).children;
  bar.value = job.progress;
  if (status.textContent === WORDS[job.status]) return false;
  name.textContent = job.name;
  status.textContent = WORDS[job.status];
  messages.textContent = job.messages.join(" ");
  messages.classList.toggle("problem", job.status === "failed");
  link.hidden = !job.lesson;
  link.href = `/people?${new URLSearchParams({ id: job.lesson })}`;
  bar.hidden = !isActive(job);
  return !isActive(job);
}

async function watch() {
  if (watching) return;
  watching = true;
  try {
    do {
      const jobs = (await send("GET", "/api/imports")).filter((job) => isActive(job) || rows.has(job.id));
      if (jobs.map(show).some(Boolean)) await refresh();
      await new Promise((resume) => setTimeout(resume, 400));
    } while (document.querySelector("#jobs progress:not([hidden])"));
  } catch (error) {
    notice(error.message, true);
  }
  watching = false;
}

async function upload(files) {
  const details = ["class", "date"].map((name) => [name, form.elements[name].value]).filter(([, value]) => value);
  for (const file of files) {
    try {
      if (file.size > MAX_BYTES) throw new Error("it is over the limit of 50 MB");
      if (show(await send("POST", `/api/imports?${new URLSearchParams([["name", file.name], ...details])}`, file))) await refresh();
      watch();
    } catch (error) {
      notice(`“${file.name}”: ${error.message}`, true);
    }
  }
}

if (form) {
  on("submit", "#upload", () => form.elements.files.click());
  form.elements.files.addEventListener("change", ({ target }) => upload([...target.files]).then(() => (target.value = "")));
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      form.classList.toggle("over", type === "dragover");
      if (type === "drop") upload([...event.dataTransfer.files]);
    });
  }
  watch();
}
