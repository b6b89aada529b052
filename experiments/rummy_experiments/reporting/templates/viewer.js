"use strict";
// Fills the window with the replay that the address names, as in report.html#game=5&step=12.

// A page is its text, or pieces of it, where a number stands for a piece that pages share.
const { pages, shared } = JSON.parse(document.getElementById("pages").textContent);
const viewer = document.getElementById("viewer");
const save = document.getElementById("save");
let shown = null; // the key of its page, which is the start of the address
let frame = null;
let step = "";

function named(address) {
  const given = new URLSearchParams(address);
  return ["game", "deal"].filter((name) => given.has(name)).map((name) => [name, given.get(name)]);
}

const keys = new Map(Object.keys(pages).map((key) => [JSON.stringify(named(key)), key]));
const wantedKey = () => keys.get(JSON.stringify(named(location.hash.slice(1))));
const pageText = () => [pages[shown]].flat().map((piece) => (typeof piece === "number" ? shared[piece] : piece)).join("");

function followAddress() {
  frame?.remove();
  frame = null;
  shown = wantedKey();
  if (shown === undefined) return viewer.close();
  const title = named(shown).map((pair) => pair.join(" ")).join(", ").replace("g", "G");
  frame = document.createElement("iframe");
  frame.title = document.getElementById("viewer-title").textContent = title;
  frame.sandbox = "allow-scripts";
  frame.name = location.hash.slice(1); // where the replay starts
  frame.srcdoc = pageText();
  frame.onload = giveKeys;
  viewer.append(frame);
  if (!viewer.open) viewer.showModal();
}

function giveKeys() {
  frame?.contentWindow.focus();
}

// Without a new address to jump to, the report stays where the reader left it.
function leave(event) {
  event?.preventDefault();
  history.pushState(null, "", location.href.split("#")[0]);
  followAddress();
}

save.onclick = () => {
  const page = pageText().replace("<body>", `<body data-start="${step}">`);
  URL.revokeObjectURL(save.href);
  save.href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  save.download = `${named(shown).flat().join("-")}.html`;
};
addEventListener("message", ({ source, data }) => {
  if (frame === null || source !== frame.contentWindow) return;
  if (data.close) return leave();
  // A late message must not bring back the address of a replay that has just been left.
  if (wantedKey() !== shown) return;
  step = data.address;
  try {
    history.replaceState(null, "", `#${shown}&${step}`);
  } catch {
    // Some browsers limit how often the address may change.
  }
});
document.getElementById("leave").onclick = leave;
viewer.addEventListener("cancel", leave);
viewer.addEventListener("click", giveKeys);
addEventListener("hashchange", followAddress);
followAddress();
