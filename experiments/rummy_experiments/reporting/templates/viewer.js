"use strict";
// Fills the window with the replay that the address names, as in report.html#game=5&step=12.

// A page is its text, or pieces of it, where a number stands for a piece that pages share.
const { shared = [], titles = {}, ...pages } = JSON.parse(document.getElementById("pages").textContent);
const viewer = document.getElementById("viewer");
const save = document.getElementById("save");
let game = null;
let frame = null;

function followAddress() {
  frame?.remove();
  frame = null;
  URL.revokeObjectURL(save.href);
  game = new URLSearchParams(location.hash.slice(1)).get("game");
  if (!Object.hasOwn(pages, game)) return viewer.close();
  frame = document.createElement("iframe");
  frame.title = document.getElementById("viewer-title").textContent = titles[game] ?? `Game ${game}`;
  frame.sandbox = "allow-scripts";
  frame.name = location.hash.slice(1); // where the replay starts
  const page = [pages[game]].flat().map((piece) => (typeof piece === "number" ? shared[piece] : piece)).join("");
  frame.srcdoc = page;
  frame.onload = giveKeys;
  save.href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  save.download = `game-${game}.html`;
  viewer.append(frame);
  if (!viewer.open) viewer.showModal();
}

function giveKeys() {
  frame?.contentWindow.focus();
}

function leave() {
  location.hash = "telling";
}

addEventListener("message", ({ source, data }) => {
  if (frame === null || source !== frame.contentWindow) return;
  if (data.close) return leave();
  // A late message must not bring back the address of a replay that has just been left.
  if (new URLSearchParams(location.hash.slice(1)).get("game") !== game) return;
  try {
    history.replaceState(null, "", `#game=${game}&${data.address}`);
  } catch {
    // Some browsers limit how often the address may change.
  }
});
viewer.addEventListener("cancel", leave);
viewer.addEventListener("click", giveKeys);
addEventListener("hashchange", followAddress);
followAddress();
