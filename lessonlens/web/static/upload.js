import { notice, on, refresh, send } from "./page.js";

const form = document.getElementById("upload");
const WORDS = { waiting: "waiting", imported: "is ready", unchanged: "was already here", failed: "could not be read", stopped: "was stopped" };
const stem = (file) => file.name.replace(/\.[^.]*$/, "");
const isActive = (job) => ["waiting", "running"].includes(job.status);
const rows = new Map();
let watching = false;

function show(job) {
  if (!rows.has(job.id)) {
    rows.set(job.id, document.getElementById("job").content.firstElementChild.cloneNode(true));
    document.getElementById("jobs").append(rows.get(job.id));
  }
  const [name, status, link, stop, bar, messages] = rows.get(job.id).children;
  const words = WORDS[job.status] ?? `${job.step.toLowerCase()}…`;
  bar.value = job.progress;
  if (status.textContent === words) return false;
  name.textContent = job.name;
  status.textContent = words;
  messages.textContent = job.messages.join(" ");
  messages.classList.toggle("problem", job.status === "failed");
  link.hidden = !job.lesson || isActive(job) || "lesson" in form.dataset;
  link.href = `/people?${new URLSearchParams({ id: job.lesson })}`;
  stop.dataset.send = `DELETE /api/imports/${job.id}`;
  bar.hidden = stop.hidden = !isActive(job);
  return !isActive(job);
}

async function watch() {
  if (watching) return;
  watching = true;
  try {
    do {
      const jobs = (await send("GET", "/api/imports")).filter((job) => (isActive(job) && [undefined, job.lesson].includes(form.dataset.lesson)) || rows.has(job.id));
      if (jobs.map(show).some(Boolean)) await refresh();
      await new Promise((resume) => setTimeout(resume, 400));
    } while (document.querySelector("#jobs progress:not([hidden])"));
  } catch (error) {
    notice(error.message, true);
  }
  watching = false;
}

// Files of one name that come together, such as lesson.vtt and lesson.mp4, make one lesson.
async function upload(files) {
  const limits = JSON.parse(form.dataset.limits);
  const isRecording = (file) => limits.recordings.some((extension) => file.name.toLowerCase().endsWith(extension));
  const details = [...new FormData(form), ["lesson", form.dataset.lesson]].filter(([name, value]) => value && name !== "files");
  const firsts = new Map();
  for (const file of files.sort((one, other) => isRecording(one) - isRecording(other))) {
    try {
      if (file.size > (isRecording(file) ? limits.recordingBytes : limits.fileBytes)) throw new Error("it is over the size limit");
      const joins = isRecording(file) && firsts.has(stem(file)) ? [["joins", firsts.get(stem(file))]] : [];
      if (isRecording(file)) notice(`Copying “${file.name}”…`);
      const job = await send("POST", `/api/imports?${new URLSearchParams([["name", file.name], ...details, ...joins])}`, file);
      if (!joins.length) firsts.set(stem(file), job.id);
      if (show(job)) await refresh();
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
