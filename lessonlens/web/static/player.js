import { notice, on } from "./page.js";

const player = document.getElementById("player");
const video = player.querySelector("video");
let opener;

function close() {
  video.pause();
  player.hidden = true;
}

// The address ends in the moment's times, and the browser stops at the second.
on("click", "[data-play]", (button) => {
  opener = button;
  player.hidden = false;
  player.classList.toggle("sound-only", !("picture" in button.dataset));
  player.querySelector("figcaption span").textContent = button.ariaLabel.replace(/^Play:? ?/, "");
  video.controls = "free" in button.dataset;
  video.src = button.dataset.play;
  video.load();
  video.play().catch((error) => {
    if (error.name === "AbortError") return;
    close();
    notice("The recording can't be played. Its copy may have been deleted; reload the page.", true);
  });
});

on("click", "#player button", () => {
  close();
  opener?.focus();
});

document.addEventListener("keydown", ({ key }) => key === "Escape" && close());
