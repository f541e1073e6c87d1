import "./chat.js";
import "./corrections.js";
import "./player.js";
import "./teaching.js";
import "./upload.js";
import { loadParts, notice, on, saved, send, whileBusy } from "./page.js";

loadParts().catch((error) => notice(error.message, true));

on("click", "[data-send]", (button) => {
  const { body, confirm: warning, done, then } = button.dataset;
  if (warning && !confirm(warning)) return;
  whileBusy(button, async () => {
    await send(...button.dataset.send.split(" "), body && JSON.parse(body));
    if (then) location.assign(then);
    else await saved(done);
  });
});

on("click", "[data-print]", () => print());

on("click", "[data-turn]", (mark) => {
  location.hash = `turn-${mark.dataset.turn}`;
});
