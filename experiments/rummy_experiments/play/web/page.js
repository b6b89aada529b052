"use strict";
// Sends commands to sitting.py and draws each reply. Users' text only ever goes into text nodes.

const NOTICE_MS = 6000;
let state = null;
let lastMove = null;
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
  // While a drag is still on its way, an agent's move must not undo it on the page.
  if ([...unanswered].some((body) => body.includes('"arrange"')) && before?.hand && !next.debrief && next.screen === before.screen) next.hand = before.hand;
  const cardsOf = (each) => JSON.stringify([each?.screen, each?.hand?.groups.map((group) => group.cards)]);
  if (cardsOf(before) !== cardsOf(next)) selected.clear();
  state = next;
  if (next.notice || !["advance", "skip", "look"].includes(command.do)) notify(withSuits(next.notice));
  draw();
  // On a small screen, the tutor's words had pushed the opponents out of sight.
  const isQuietAgain = before?.said && !next.said;
  if (isQuietAgain) scrollTo(0, 0);
  if (isQuietAgain || (next.choice && !before?.choice && !next.said)) $("#buttons").scrollIntoView({ block: "nearest" });
  if (before?.screen === next.screen && before.table.events.length + 1 === next.table.events.length) animate(next.table.events.at(-1));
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
const isLegal = (action) => state.choice?.legal.includes(action);

function move(action, place) {
  if (!state.choice || state.screen === "drill") return;
  lastMove = { action, place, version: state.version };
  selected.clear();
  return sendMove("move", action);
}

// Of two equal cards, the place of the one that the person chose, if this page knows it.
const placeChosen = (action) => (lastMove?.version === state.version && heldCards()[lastMove.place] === action ? lastMove.place : null);

function sendMove(command, action) {
  const place = placeChosen(action);
  return send({ do: command, action, groups: place === null ? null : regrouped([place]) });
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
    const line = (word, kind) => element("div", "seen", element("b", "", word), ...cardsMoved(seat, kind).map(chip));
    const { hand } = seats[seat];
    if (hand) box.querySelector(".figures").textContent = hand.distance ? `holds ${counted(hand.points, "point")} · ${counted(hand.distance, "card")} from a win` : "a valid hand";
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
  const made = piles(state.table, state.table, 5);
  const [closed, open] = [".closed", ".open"].map((name) => made.querySelector(name));
  if (state.choice?.draws && state.screen !== "drill") {
    closed.dataset.do = "draw";
    open.dataset.do = "take";
  } else if (state.choice && !state.choice.draws && selected.size === 1) open.dataset.do = "discard";
  for (const [action, mark] of marks()) ({ [DRAW]: closed, [TAKE]: open })[action]?.firstChild.classList.add(mark);
  fill($("#piles"), made);
}

function promptParts() {
  const { choice, said, screen, table } = state;
  if (screen === "drill") {
    const score = state.drill.hands ? `Score: ${state.drill.right} of ${state.drill.hands}. ` : "";
    return [score, said ? "" : `It is your first turn. Would you pay ${choice.dropPrice} points to drop, or play on?`];
  }
  if (!choice) return [moveWithSuits(table.caption), ""];
  if (["stopped", "question"].includes(said?.kind)) return ["Your move has not been played yet.", ""];
  if (screen === "retry") return [`Your choice here was: ${nameOf(choice.firstChoice).replace("Take it", "Take")}. `, said ? "" : "Find a better move."];
  if (choice.canWin) return ["", "Your hand is valid. Declare to win!"];
  if (choice.draws) return [table.events.length ? `${moveWithSuits(table.caption)} ` : "", "Your turn: draw from the closed deck, or take the open card."];
  return [`${moveWithSuits(table.caption)} `, selected.size > 1 ? "To discard, select just one card." : "Now select a card, and discard it."];
}

function count() {
  const { hand, choice } = state;
  if (hand === null) return "You are not in this deal.";
  const own = state.table.seats[state.table.viewer];
  if (own.out) return `You have left this deal (${own.state.replace(", ", ", so you ")}).`;
  if (choice && !choice.draws) {
    const card = selected.size === 1 ? heldCards()[chosenPlaces()[0]] : null;
    if (card in choice.pointsLeft) return `Without ${cardName(card)}, you would hold ${counted(choice.pointsLeft[card], "point")}.`;
    if (card === null && choice.canWin) return "Declaring lays down 13 cards, and puts the 14th aside for you.";
    if (card === null && hand.isCapped) return `Whatever you discard, you will hold the full ${counted(hand.points, "point")}.`;
    return card === null ? `If you regroup and discard, you can hold as few as ${counted(hand.points, "point")}.` : `You cannot discard ${cardName(card)}, which you just took.`;
  }
  const worse = hand.asGrouped > hand.points ? ` with the best grouping (${hand.asGrouped} with yours)` : "";
  return `You hold ${counted(hand.points, "penalty point")}${worse}, and need ${counted(hand.short, "card")} to win.`;
}

function actions() {
  const { choice, screen, said, table, settings } = state;
  const unless = (made, isUsable) => Object.assign(made, { ariaDisabled: !isUsable });
  const dropping = (command) => button(`Drop (pay ${choice.dropPrice})`, command);
  if (screen === "drill") return said ? [] : [button("Play on", "playOn"), dropping("wouldDrop")];
  if (!choice) return [];
  const list = [];
  if (choice.draws) {
    list.push(button("Draw", "draw", { main: true }));
    if (table.open.length) list.push(unless(button(`Take ${cardName(table.open[0])}`, "take", { main: isLegal(TAKE) }), isLegal(TAKE)));
    if (isLegal(DROP)) list.push(dropping("drop"));
  } else {
    const card = selected.size === 1 ? heldCards()[chosenPlaces()[0]] : null;
    list.push(unless(button(card === null ? "Discard" : `Discard ${cardName(card)}`, "discard", { main: !choice.canWin && card !== null }), card !== null));
    list.push(unless(button("Declare", "declare", { main: choice.canWin }), isLegal(DECLARE)));
  }
  if (settings.tutor !== "off" || screen === "retry") list.push(button("Hint", "hint"));
  return screen === "retry" ? [...list, button("Back", "game")] : list;
}

function drawSide() {
  const { sheet, names, events } = state.table;
  $("#sheet").hidden = sheet === null;
  $("#log small").textContent = events.length ? "latest first" : "none yet";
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
  const untrained = state.untrained ? `${state.untrained} So your moves are not judged, and hints and the drill take some seconds. ` : "";
  $("#remarks").textContent = untrained + (state.saves ? "Each deal is saved when it ends." : "These games are not saved. Next time, add --save games.csv to the command.");
}

function draw() {
  const focused = document.activeElement;
  document.body.className = state.debrief ? "debrief" : state.screen;
  $("#title").textContent = { drill: "Drop or play?", retry: "Try it again" }[state.screen] ?? (state.debrief ? "Debrief" : state.table.title);
  $("#to-game").ariaPressed = state.screen !== "drill";
  if ($("#to-drill")) $("#to-drill").ariaPressed = state.screen === "drill";
  const [context, request] = promptParts();
  const grouping = Object.assign(button("Group", "group"), { ariaDisabled: !selected.size });
  fill($("#prompt"), context, element("b", "", request));
  fill($("#count"), count());
  fill($("#tools"), ...(state.hand ? [button("Find melds", "byMeld"), button("Sort by suit", "bySuit"), grouping] : []));
  fill($("#actions"), ...actions());
  // Away from the moves' buttons, so that a late press plays no move.
  const isOut = state.table.seats[state.table.viewer].out;
  if (isWaiting()) fill($("#skipping"), button(isOut ? "Skip to the end" : "Skip to my turn", "skip"));
  else fill($("#skipping"));
  drawSeats();
  drawPiles();
  drawHand();
  drawSide();
  drawScore();
  drawTutor();
  // If the focus was lost in drawing, it goes back to the same card or control.
  if (focused.isConnected || document.activeElement !== document.body) return;
  const same = focused.dataset.card ? `[data-card="${focused.dataset.card}"]` : "";
  const again = (focused.id && $(`#${focused.id}${same}`)) || (same && $(`#hand ${same}`));
  if (again) again.focus({ preventScroll: true });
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
  insist: () => sendMove("insist", state.said.action),
  takeBack: () => send({ do: "take_back" }),
  playOn: () => send({ do: "answer", action: DRAW }),
  wouldDrop: () => send({ do: "answer", action: DROP }),
  retry: ({ place, action }) => send({ do: "retry", place: Number(place), action: Number(action) }),
  byMeld: () => send({ do: "by_meld" }),
  bySuit: () => send({ do: "by_suit" }),
  group: () => (selected.size ? arrange(chosenPlaces(), newGroup()) : notify("First select the cards to put in a new group.")),
  moveHere: ({ group }) => arrange(chosenPlaces(), { group }),
  explain: ({ group }) => notify($(`.label[data-group="${group}"]`).title),
  history: showHistory,
  settings: () => $("#settings").scrollIntoView({ block: "nearest" }),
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
  else if (key.toLowerCase() === "n") $("#next, #drill, #takeBack")?.click();
  else if (key.toLowerCase() === "y") $("#insist")?.click();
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
