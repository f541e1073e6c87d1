import { fetched, on, send, whileBusy } from "./page.js";

const log = document.getElementById("log");

function showLatest() {
  const latest = [...log.querySelectorAll(".said")].at(-1);
  if (latest) log.scrollTop = latest.offsetTop;
}

on("submit", "form[data-chat]", (form, event) => {
  const message = Object.fromEntries(new FormData(form, event.submitter));
  whileBusy(form, async () => {
    const { id } = await send("POST", form.dataset.chat, message);
    log.append((await fetched(`/said?number=${id}`)).querySelector(".said"));
    showLatest();
    const box = form.querySelector("#question");
    if (box?.value === message.question) box.value = "";
  });
});

if (log) showLatest();
