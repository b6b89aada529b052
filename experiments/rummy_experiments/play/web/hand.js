"use strict";
// The person's own cards: drawing them, and moving them by pointer or keyboard.
// The server says which groups are melds. A card is known by its place, since two may be equal.

const DRAG_PIXELS = 7; // a pointer that moves less than this has tapped
const selected = new Set();
let drag = null;

const heldGroups = () => state.hand.groups.map((group) => group.cards);
const heldCards = () => heldGroups().flat();
const placeOf = (node) => Number(node.dataset.place);

function groupLabel({ cards, kind, free, points, fault }, index) {
  if (points === undefined) return element("span", "label"); // the server has yet to judge it
  const cost = `${points} ${points === 1 ? "pt" : "pts"}`;
  const name = kind === "pure sequence" && cards.length < 4 ? "pure seq." : kind;
  let label = element("button", "label", cards.length < 3 ? cost : `no meld · ${points}`);
  label.title = `No meld: ${withSuits(fault ?? "")}. These cards count ${counted(points, "point")}.`;
  if (kind) {
    label = element("button", `label ${free ? "free" : "counts"}`, free ? `✓ ${name}` : `${kind.replace("sequence", "seq.").replace("pure seq.", "pure")} · costs ${points}`);
    label.title = free
      ? `This ${kind} costs nothing.`
      : `This ${kind} still counts ${counted(points, "point")}, because your groups lack the sequences that would free it.`;
  }
  // Where cards are selected for grouping, a label takes them. Otherwise it explains itself.
  Object.assign(label.dataset, { do: selected.size ? "moveHere" : "explain", group: index });
  if (selected.size) label.title = "Move the selected cards to this group";
  if (selected.size > 1) Object.assign(label, { className: "label here", textContent: cards.length < 3 ? "here" : "move here" });
  return label;
}

function drawHand() {
  if (drag?.ghost) return;
  if (state.hand === null) return fill($("#hand"));
  const last = state.table.events.at(-1);
  const gained = state.choice && !state.choice.draws && last.card;
  const newest = heldCards().lastIndexOf(gained);
  let place = 0;
  const fans = state.hand.groups.map((group, index) => {
    const cards = faces(group.cards, state.table.wild);
    for (const card of cards) {
      Object.assign(card, { id: `card-${place}`, role: "button", tabIndex: place ? -1 : 0, ariaPressed: selected.has(place) });
      card.classList.toggle("newest", place === newest);
      card.dataset.place = place++;
    }
    const fan = element("div", "fan", element("div", "", ...cards), groupLabel(group, index));
    fan.dataset.group = index;
    return fan;
  });
  for (const [action, mark] of marks()) {
    // Of two equal cards, the one outside a meld is the likelier to be meant.
    const copies = fans.flatMap((fan) => [...fan.querySelectorAll(`[data-card="${action}"]`)]);
    const chosen = copies.find((card) => mark === "played" && placeOf(card) === placeChosen(action));
    (chosen ?? copies.findLast((card) => !state.hand.groups[card.closest(".fan").dataset.group].kind) ?? copies.at(-1))?.classList.add(mark);
  }
  fill($("#hand"), ...fans);
}

// The groups without the cards at `places`. Those go before the card at `before`, or else last in `group`.
function regrouped(places, { group, before } = {}) {
  const cards = heldCards();
  const moved = places.map((place) => cards[place]);
  let place = -1;
  const groups = heldGroups().map((each) =>
    each.flatMap((card) => [...(++place === before ? moved : []), ...(places.includes(place) ? [] : [card])]),
  );
  if (before === undefined && group !== undefined) (groups[group] ??= []).push(...moved);
  return groups.filter((each) => each.length);
}

function arrange(places, where) {
  const groups = regrouped(places, where);
  selected.clear();
  // Shown at once, since the server may be waiting for a slow agent.
  state.hand.groups = groups.map((cards) => state.hand.groups.find((group) => `${group.cards}` === `${cards}`) ?? { cards });
  draw();
  send({ do: "arrange", groups });
}

const newGroup = () => ({ group: state.hand.groups.length });
const chosenPlaces = () => [...selected].sort((a, b) => a - b);
const discard = (place) => move(heldCards()[place], place);

function toggle(place) {
  if (!selected.delete(place)) selected.add(place);
  draw();
}

// One step sideways: past a neighbour, or over the edge into the next group.
function nudge(place, step) {
  const groupAt = (at) => $(`#card-${at}`)?.closest(".fan").dataset.group;
  const [own, next] = [groupAt(place), groupAt(place + step)];
  if (next === undefined) return step > 0 && arrange([place], newGroup());
  if (own !== next) return arrange([place], step > 0 ? { before: place + 1 } : { group: next });
  arrange([step > 0 ? place + 1 : place], { before: step > 0 ? place : place - 1 });
  $(`#card-${place + step}`).focus();
}

function flyingCopy(card) {
  const copy = card.cloneNode(true);
  const style = getComputedStyle(card);
  for (const name of ["--card", "--fanned", "--index"]) copy.style.setProperty(name, style.getPropertyValue(name));
  for (const name of ["id", "data-place", "role"]) copy.removeAttribute(name);
  copy.classList.add("flying");
  return document.body.appendChild(copy);
}

function dropTarget({ clientX, clientY }) {
  const under = document.elementFromPoint(clientX, clientY);
  if (drag.pile) return under?.closest("#own");
  const canDiscard = state.choice && !state.choice.draws;
  return under?.closest("#hand .fan") ?? (canDiscard ? under?.closest(".pile.open") : null) ?? under?.closest("#own");
}

function dropCard(place, target, x) {
  if (target.matches(".pile")) return discard(place);
  if (target.id === "own") return arrange([place], newGroup());
  // A card goes before the first one whose visible strip lies mostly to the right of the pointer.
  const strip = Number.parseFloat(getComputedStyle(target).getPropertyValue("--fanned"));
  const after = [...target.querySelectorAll(".card")].find((card) => card.getBoundingClientRect().left + strip / 2 > x);
  arrange([place], after ? { before: placeOf(after) } : { group: target.dataset.group });
}

addEventListener("pointerdown", (event) => {
  const card = event.target.closest("#hand .card, .pile:is([data-do=draw], [data-do=take]) .card");
  if (card && !drag && event.button === 0) drag = { card, pile: card.closest(".pile"), x: event.clientX, y: event.clientY };
});

addEventListener("pointermove", (event) => {
  if (!drag || !(drag.ghost || Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > DRAG_PIXELS)) return;
  drag.ghost ??= flyingCopy(drag.card);
  drag.card.classList.add("dragged");
  drag.ghost.style.left = `${event.clientX - drag.ghost.offsetWidth / 2}px`;
  drag.ghost.style.top = `${event.clientY - drag.ghost.offsetHeight / 2}px`;
  $(".target")?.classList.remove("target");
  dropTarget(event)?.classList.add("target");
});

function endDrag(event) {
  if (!drag) return;
  const { card, pile, ghost } = drag;
  const target = ghost && event.type === "pointerup" && dropTarget(event);
  ghost?.remove();
  card.classList.remove("dragged");
  $(".target")?.classList.remove("target");
  drag = null;
  card.blur(); // or the key for a discard would throw a card that shows no focus
  if (target && pile) COMMANDS[pile.dataset.do]();
  else if (target && card.isConnected) dropCard(placeOf(card), target, event.clientX);
  else if (!ghost && !pile && event.type === "pointerup") toggle(placeOf(card));
  else drawHand();
}
addEventListener("pointerup", endDrag);
addEventListener("pointercancel", endDrag);
