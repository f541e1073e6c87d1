import { on, saved, send, whileBusy } from "./page.js";

const editor = document.getElementById("editor");
const boxes = () => [...editor.querySelectorAll("[type=checkbox]")];
let editing;

function offerActsOf(role) {
  for (const label of editor.querySelectorAll(".check")) label.hidden = !["", role].includes(label.dataset.role);
}

on("click", "[data-edit]", (button) => {
  editing = button.dataset;
  const speaker = editor.querySelector("select");
  speaker.value = editing.speaker;
  if (speaker.selectedIndex < 0) speaker.value = "";
  speaker.options[0].hidden = speaker.value !== "";
  for (const box of boxes()) box.checked = box.defaultChecked = editing.acts.split(" ").includes(box.name);
  offerActsOf(editing.role);
  editor.querySelector("blockquote").textContent = button.parentElement.querySelector("[dir]").textContent;
  editor.querySelector(".problem").textContent = "";
  editor.showModal();
});

on("change", "#editor select", (select) => offerActsOf(select.selectedOptions[0].dataset.role ?? editing.role));
on("click", "[data-close]", () => editor.close());

on("submit", "#editor form", (form) => {
  const changed = boxes().filter((box) => box.checked !== box.defaultChecked && !box.parentElement.hidden);
  const speaker = form.querySelector("select").value;
  const change = {
    turn: Number(editing.edit),
    acts: Object.fromEntries(changed.map((box) => [box.name, box.checked])),
    speaker: speaker === editing.speaker ? null : speaker,
  };
  const save = async () => {
    await send("PATCH", form.dataset.url, change);
    editor.close();
    await saved("Corrected");
  };
  whileBusy(form, save, (text) => (form.querySelector(".problem").textContent = text));
});

on("focusin", ".person input", (input) => input.select());

on("keydown", ".person input", (input, event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  (input.parentElement.nextElementSibling?.querySelector("input") ?? document.getElementById("save-people")).focus();
});

on("submit", "#people", (form) => {
  const rows = [...form.querySelectorAll(".person")].map((row) => {
    const [name, role, presence] = [...row.querySelectorAll("input, select")].map((field) => field.value.trim());
    return { was: row.dataset, name, role, presence };
  });
  const rolesChanged = rows.some((row) => row.role !== row.was.role);
  const isOut = (row) => row.presence === "opted_out";
  const people = {
    names: Object.fromEntries(rows.filter((row) => row.name !== row.was.name).map((row) => [row.was.name, row.name])),
    roles: Object.fromEntries(
      rows.filter((row) => row.role !== row.was.role || (rolesChanged && row.role === "teacher")).map((row) => [row.name, row.role]),
    ),
    absent: rows.filter((row) => row.presence === "absent").map((row) => row.was.name),
    opted_out: Object.fromEntries(rows.filter((row) => isOut(row) !== isOut(row.was)).map((row) => [row.was.name, isOut(row)])),
  };
  whileBusy(form, async () => {
    await send("PATCH", form.dataset.url, people);
    await saved("People saved");
  });
});

on("submit", "#recordings", (form) => {
  const changed = (name) =>
    Object.fromEntries([...form.querySelectorAll(`[data-${name}]`)].filter((input) => input.value !== input.defaultValue).map((input) => [input.dataset[name], input.value]));
  whileBusy(form, async () => {
    await send("PATCH", form.dataset.url, { seats: changed("seat"), offsets: changed("key") });
    await saved("Saved");
  });
});

on("submit", "#details", (form) => {
  const details = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value || null]));
  whileBusy(form, async () => {
    await send("PATCH", form.dataset.url, details);
    await saved("Details saved");
  });
});

on("submit", "#roster", (form) => {
  const file = form.elements.file.files[0] ?? new File([form.elements.names.value], "The list.txt");
  whileBusy(form, async () => {
    await send("PUT", `${form.dataset.url}&${new URLSearchParams({ name: file.name })}`, file);
    form.reset();
    await saved("Class list added");
  });
});
