"use strict";
// Sends commands to sitting.py and draws each reply. Users' text only ever goes into text nodes.

const NOTICE_MS = 6000;
let state = null;
let lastMove = null; // it knows which of two equal cards was meant
let sending = Promise.resolve(); // commands go one at a time, in order
const unanswered = new Set();
const timers = {};
const drawn = new WeakMap();

// Nothing is replaced unless it has changed, so that a click or the focus is not lost in between.
function fill(node, ...children) {
  const wanted = element("div", "", ...children);
  if (drawn.get(node) === wanted.innerHTML) return false;
  drawn.set(node, wanted.innerHTML);
  node.replaceChildren(...wanted.childNodes);
  return true;
}

function notify(text, lasts = false) {
  clearTimeout(timers.notice);
  Object.assign($("#notice"), { textContent: text, hidden: !text });
  if (!lasts) timers.notice = setTimeout(() => ($("#notice").hidden = true), NOTICE_MS);
}

function send(command) {
  const body = JSON.stringify({ version: state?.version, ...command });
  if (unanswered.has(body)) return sending;
  unanswered.add(body);
  document.body.ariaBusy = true;
  return (sending = sending.then(async () => {
    const reply = await fetch(location.href, { method: "POST", body }).catch(() => null);
    const next = reply?.ok ? await reply.json().catch(() => null) : null;
    unanswered.delete(body);
    document.body.ariaBusy = unanswered.size > 0;
    if (next) return receive(next, command);
    const cause = reply?.status === 500 ? "Something went wrong: see the terminal. Reload the page to go on." : "The table is closed. To play again, run rummy play --web.";
    notify(cause, true);
  }).catch(reportError));
}

function receive(next, command) {
  const before = state;
  const cardsOf = (each) => JSON.stringify([each?.screen, each?.hand?.groups.map((group) => group.cards)]);
  if (cardsOf(before) !== cardsOf(next)) selected.clear();
  state = next;
  if (next.notice || !["advance", "skip", "look"].includes(command.do)) notify(withSuits(next.notice));
  draw();
  if (before?.screen === next.screen && before.table.events.length + 1 === next.table.events.length) animate(next.table.events.at(-1));
  if (next.choice && !before?.choice && !next.said) $("#buttons").scrollIntoView({ block: "nearest" });
  askAgents();
}

// The server plays an agent's move only when asked, so that each can be seen.
function askAgents() {
  clearTimeout(timers.agent);
  if (!isWaiting() || state.hasFailed || document.hidden) return;
  const { pause } = state.settings;
  timers.agent = setTimeout(() => send({ do: pause ? "advance" : "skip" }), pause);
}

const isWaiting = () => state.screen === "game" && !state.choice && !state.debrief;
const isLegal = (action) => state.choice && action in state.choice.questions;

function move(action, groups) {
  if (!state.choice || state.screen === "drill") return;
  const command = { do: "move", action, groups, version: state.version };
  const question = state.screen === "game" && state.choice.questions[action];
  lastMove = command;
  selected.clear();
  if (!question) return send(command);
  const dialog = $("#question");
  dialog.querySelector("p").textContent = withSuits(question);
  dialog.returnValue = "";
  dialog.onclose = () => (dialog.returnValue ? send(command) : draw());
  dialog.showModal();
}

function animate({ seat, kind, card }) {
  const pile = $({ draw: ".pile.closed", take: ".pile.open", discard: ".pile.open" }[kind] ?? "no-pile");
  const player = $(`[data-seat="${seat}"]`);
  if (!pile || !player || state.debrief || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const ghost = document.body.appendChild(card === null ? element("div", "card back") : cardFace(card, state.table.wild));
  ghost.classList.add("flying");
  const frames = [pile.firstChild, player].map((node) => {
    const { left, top, width, height } = node.getBoundingClientRect();
    return { left: `${left + (width - ghost.offsetWidth) / 2}px`, top: `${top + (height - ghost.offsetHeight) / 2}px` };
  });
  ghost.animate(frames, { duration: 380, easing: "ease-in-out", direction: kind === "discard" ? "reverse" : "normal" }).onfinish = () => ghost.remove();
}

const cardsMoved = (seat, kind) => state.table.events.filter((event) => event.seat === seat && event.kind === kind).map((event) => event.card).reverse();

function drawSeats() {
  const { seats, names, viewer, wild } = state.table;
  const order = seats.map((_, step) => (viewer + step) % seats.length).slice(state.debrief ? 0 : 1);
  const boxes = order.map((seat) => {
    const box = seatBox(seat, names[seat], { ...seats[seat], known: [] }, seats[seat].hand, wild, false);
    const line = (word, kind) => element("div", "seen", element("b", "", word), ...(cardsMoved(seat, kind).length ? cardsMoved(seat, kind).map(chip) : ["nothing"]));
    box.append(line("Took", "take"), line("Threw", "discard"));
    Object.assign(box, { id: `seat-${seat}`, role: "button", tabIndex: 0, title: "See all that this player took and discarded" });
    box.dataset.do = "history";
    return box;
  });
  fill($("#seats"), ...boxes);
}

function showHistory({ seat }) {
  const { names, seats, wild } = state.table;
  const list = (title, cards) => [title, element("div", "hand", ...(cards.length ? faces(cards, wild) : ["None."]))];
  $("#history div").replaceChildren(
    element("h2", "", dot(seat), names[seat]),
    ...list("Taken from the open deck, latest first", cardsMoved(Number(seat), "take")),
    ...list("Of those, still held", seats[seat].out ? [] : seats[seat].known),
    ...list("Discarded, latest first", cardsMoved(Number(seat), "discard")),
  );
  $("#history").showModal();
}

function drawPiles() {
  const made = piles(state.table, state.table);
  const [closed, open] = [".closed", ".open"].map((name) => made.querySelector(name));
  if (state.choice?.draws && state.screen !== "drill") {
    closed.dataset.do = "draw";
    open.dataset.do = "take";
  } else if (state.choice && !state.choice.draws && selected.size === 1) open.dataset.do = "discard";
  for (const [action, mark] of marks()) ({ [DRAW]: closed, [TAKE]: open })[action]?.firstChild.classList.add(mark);
  fill($("#piles"), made);
}

function promptParts() {
  const { choice, screen, table } = state;
  if (screen === "drill") return ["", `It is your first turn. Would you drop for ${choice.dropPrice} points, or play on?`, state.drill.hands ? ` Score: ${state.drill.right} of ${state.drill.hands}.` : ""];
  if (!choice) return [moveWithSuits(table.caption), ""];
  if (screen === "retry") return ["This is the position again. ", "Find a better move."];
  if (choice.canWin) return ["", "Your hand is valid. Declare to win!"];
  if (choice.draws) return [table.events.length ? `${moveWithSuits(table.caption)} ` : "", "Your turn: draw from the closed deck, or take the open card."];
  return [`${moveWithSuits(table.caption)} `, selected.size > 1 ? "To discard, select just one card." : "Now select a card, and discard it."];
}

function count() {
  const { hand, choice } = state;
  if (hand === null) return "You are not in this deal.";
  if (state.table.seats[state.table.viewer].out) return `You have left this deal (${state.table.seats[state.table.viewer].state}).`;
  if (choice && !choice.draws) {
    const card = selected.size === 1 ? heldCards()[chosenPlaces()[0]] : null;
    if (card in choice.pointsLeft) return `Without ${cardName(card)}, you would hold ${counted(choice.pointsLeft[card], "point")}.`;
    return card === null ? `After a discard, you can hold as few as ${counted(hand.points, "point")}.` : `You cannot discard ${cardName(card)}, which you just took.`;
  }
  const worse = hand.asGrouped > hand.points ? ` in its best grouping (${hand.asGrouped} in yours)` : hand.isCapped ? " (the cap)" : "";
  return `You hold ${counted(hand.points, "point")}${worse}, and are ${counted(hand.short, "card")} from a win.`;
}

function actions() {
  const { choice, screen, said, table, settings } = state;
  const unless = (made, isUsable) => Object.assign(made, { ariaDisabled: !isUsable });
  if (screen === "drill") return said ? [button("Next hand", "drill", { main: true })] : [button("Play on", "playOn"), button(`Drop for ${choice.dropPrice}`, "wouldDrop")];
  if (!choice) return [button(table.seats[table.viewer].out ? "Skip to the end of the deal" : "Skip to my turn", "skip")];
  const list = [];
  if (choice.draws) {
    list.push(button("Draw", "draw", { main: true }));
    if (table.open.length) list.push(unless(button(`Take ${cardName(table.open[0])}`, "take", { main: true }), isLegal(TAKE)));
    if (isLegal(DROP)) list.push(button(`Drop for ${choice.dropPrice}`, "drop"));
  } else {
    const card = selected.size === 1 ? heldCards()[chosenPlaces()[0]] : null;
    list.push(unless(button(card === null ? "Discard" : `Discard ${cardName(card)}`, "discard", { main: !choice.canWin }), card !== null));
    list.push(unless(button("Declare", "declare", { main: choice.canWin }), isLegal(DECLARE)));
  }
  if (settings.tutor !== "off" || screen === "retry") list.push(button("Hint", "hint"));
  return screen === "retry" ? [...list, button("Back", "game")] : list;
}

function drawSide() {
  const { sheet, names, events } = state.table;
  $("#sheet").hidden = sheet === null;
  if (sheet !== null) {
    $("#sheet small").textContent = sheet.title.toLowerCase();
    $("#sheet table").classList.toggle("crowded", names.length > 3);
    if (fill($("#sheet table"), sheetHead(names), ...sheet.rows.map((cells) => sheetRow("td", cells)))) $("#sheet div").scrollTop = 1e6;
  }
  fill($("#log ol"), ...events.map((event) => element("li", "", event.kind === "reshuffle" ? "" : dot(event.seat), moveWithSuits(event.text))).reverse());
  for (const [input, name] of [[$("#mode"), "tutor"], [$("#limit"), "limit"], [$("#pace"), "pause"]]) {
    if (input !== document.activeElement) input.value = state.settings[name];
  }
  $("#mode [value=stop]").disabled = state.untrained !== null;
  $("#limit-row").hidden = state.settings.tutor !== "stop";
  const untrained = state.untrained ? `${state.untrained} So no move is judged, and a hint takes some seconds. ` : "";
  $("#remarks").textContent = untrained + (state.saves ? "Each deal is saved when it ends." : "To keep your games, start with --save games.csv.");
}

function draw() {
  const focused = document.activeElement.id;
  document.body.className = state.debrief ? "debrief" : state.screen;
  $("#title").textContent = { drill: "Drop or play?", retry: "Try it again" }[state.screen] ?? state.table.title;
  $("#to-game").ariaPressed = state.screen !== "drill";
  if ($("#to-drill")) $("#to-drill").ariaPressed = state.screen === "drill";
  const [context, request, after = ""] = promptParts();
  const grouping = Object.assign(button("Group", "group"), { ariaDisabled: !selected.size });
  fill($("#prompt"), context, element("b", "", request), after);
  fill($("#count"), count());
  fill($("#tools"), ...(state.hand ? [button("Find melds", "byMeld"), button("Sort by suit", "bySuit"), grouping] : []));
  fill($("#actions"), ...(state.debrief ? [] : actions()));
  drawSeats();
  drawPiles();
  drawHand();
  drawSide();
  drawScore();
  drawTutor();
  if (focused && document.activeElement.id !== focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

const focusedPlace = () => (document.activeElement.matches("#hand .card") ? placeOf(document.activeElement) : null);

function discardChosen() {
  if (!state.choice || state.choice.draws) return;
  const place = selected.size === 1 ? chosenPlaces()[0] : selected.size ? null : focusedPlace();
  return place === null ? notify("First select the one card to discard.") : discard(place);
}

const COMMANDS = {
  ...Object.fromEntries(["hint", "next", "game", "drill", "skip", "advance", "forfeit"].map((name) => [name, () => send({ do: name })])),
  draw: () => state.choice?.draws && move(DRAW),
  take: () => state.choice?.draws && move(TAKE),
  drop: () => move(DROP),
  declare: () => (isLegal(DECLARE) ? move(DECLARE) : notify("You cannot declare yet. You need 13 cards in melds, with two sequences, one of them pure.")),
  discard: discardChosen,
  insist: () => send({ do: "insist", action: state.said.action, groups: lastMove?.version === state.version ? lastMove.groups : undefined }),
  takeBack: () => send({ do: "take_back" }),
  playOn: () => send({ do: "answer", action: DRAW }),
  wouldDrop: () => send({ do: "answer", action: DROP }),
  retry: ({ place }) => send({ do: "retry", place: Number(place) }),
  byMeld: () => send({ do: "by_meld" }),
  bySuit: () => send({ do: "by_suit" }),
  group: () => (selected.size ? arrange(chosenPlaces(), newGroup()) : notify("First select the cards to put in a new group.")),
  moveHere: ({ group }) => arrange(chosenPlaces(), { group }),
  explain: ({ group }) => notify($(`.label[data-group="${group}"]`).title),
  history: showHistory,
  help: () => $("#help").showModal(),
};
const KEYS = { d: "draw", t: "take", x: "discard", g: "group", m: "byMeld", s: "bySuit", h: "hint", escape: "takeBack", "?": "help" };

addEventListener("click", (event) => {
  if (event.target === $("#notice")) return notify("");
  const data = event.target.closest("[data-do]")?.dataset;
  // The second click of a double click would land on whatever the first has put there.
  if (state && data && event.detail < 2) COMMANDS[data.do](data);
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!state || event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]") || target.matches("input, select")) return;
  const [place, step] = [focusedPlace(), { ArrowLeft: -1, ArrowRight: 1 }[key]];
  if (step && state.hand && !state.debrief) {
    const size = heldCards().length;
    if (place !== null && event.shiftKey) nudge(place, step);
    else $(`#card-${place === null ? (step > 0 ? 0 : size - 1) : (place + step + size) % size}`).focus();
  } else if (event.repeat) return;
  else if ([" ", "Enter"].includes(key) && target.role === "button") place === null ? target.click() : toggle(place);
  else if (key.toLowerCase() === "n") $("#next, #drill")?.click();
  else if (Object.hasOwn(KEYS, key.toLowerCase())) COMMANDS[KEYS[key.toLowerCase()]]();
  else return;
  event.preventDefault();
});

$("#settings").onchange = () => {
  const settings = { tutor: $("#mode").value, limit: Number($("#limit").value), pause: Number($("#pace").value) };
  if ($("#limit").reportValidity()) send({ do: "set", settings });
};
// Another tab may have played meanwhile.
addEventListener("focus", () => send({ do: "look" }));
document.addEventListener("visibilitychange", () => document.hidden || send({ do: "look" }));
send({ do: "look" });
