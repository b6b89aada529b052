"use strict";
// Draws cards, seats, piles and the score sheet, for the replay page and the live table.

const $ = (selector) => document.querySelector(selector);
const COLOURS = ["#6cc4ff", "#ff9f5a", "#d6a3ff", "#7fe0a0", "#ff8fab", "#f0e68c"];
const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const PRINTED_JOKER = 52;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function dot(seat) {
  const made = element("i", "dot");
  made.style.setProperty("--seat", COLOURS[seat]);
  return made;
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const suitOf = (card) => "♠♥♦♣"[Math.floor(card / 13)];
const rankOf = (card) => RANKS[card % 13];
const colourOf = (card) => (card >= 13 && card < 39 ? "red" : "");
const cardName = (card) => (card === PRINTED_JOKER ? "Joker" : rankOf(card) + suitOf(card));
const withSuits = (text) =>
  text.replace(/\b(10|[2-9AJQK])([SHDC])\b/g, (_, rank, suit) => rank + "♠♥♦♣"["SHDC".indexOf(suit)]).replaceAll("JK", "Joker");
// Only the end of a move's sentence can name a card. The rest may be a player's name, which stays as it is.
const moveWithSuits = (text) => text.replace(/(?<= (?:drew|took|discarded) )\w{2,3}(?= from the |\.)/g, withSuits);
const chip = (card) => element("span", `chip ${colourOf(card)}`, cardName(card));

function cardFace(card, wild) {
  const part = (className, text) => element("span", className, text);
  let face;
  if (card === PRINTED_JOKER) {
    face = element("div", "card joker printed", part("rank", "J\nO\nK\nE\nR"), part("pip", "★"));
  } else {
    face = element("div", `card ${colourOf(card)}`, part("rank", rankOf(card)));
    face.append(part("suit", suitOf(card)), part("pip", suitOf(card)));
    if (card % 13 === wild) {
      face.classList.add("joker");
      face.append(part("star", "★"));
    }
  }
  face.dataset.card = card;
  face.role = "img";
  face.ariaLabel = cardName(card);
  return face;
}

const faces = (cards, wild) => cards.map((card) => cardFace(card, wild));
const figuresOf = (hand) => `distance ${hand.distance} · ${counted(hand.points, "point")}`;

function fansOf(hand, wild) {
  return hand.fans.map(([cards, label, free]) =>
    element("div", free ? "fan free" : "fan", element("div", "", ...faces(cards, wild)), element("p", "", label)),
  );
}

function hiddenFan(place, wild, isOwn) {
  const shown = (isOwn || place.laidDown ? place.partly : place.known) ?? []; // a log may lack some cards
  const backs = Array.from({ length: place.cardCount - shown.length }, () => element("div", "card back"));
  return element("div", "fan", element("div", "", ...backs, ...faces(shown, wild)));
}

// `hand` is null if it lies face down.
function seatBox(seat, name, place, hand, wild, isOwn) {
  const box = element(
    "div",
    `seat ${place.lit ? "lit" : ""} ${place.out ? "out" : ""}`,
    element("div", "line", element("span", "name", dot(seat), name), element("span", "state", place.state)),
    element("div", "hand", ...(hand ? fansOf(hand, wild) : [hiddenFan(place, wild, isOwn)])),
    element("div", "line", element("span", "figures", hand ? figuresOf(hand) : ""), element("span", "score", place.score)),
  );
  box.dataset.seat = seat;
  return box;
}

// At most `mostUnder` of the cards under the open one are named, and the rest are counted.
function piles(step, { cut, wild }, mostUnder = Infinity) {
  const slot = () => element("div", "card slot");
  const face = (card) => (card === null || card === undefined ? slot() : cardFace(card, wild));
  const pile = (name, top, detail, size) =>
    element("div", `pile ${name.split(" ")[0]} ${size > 1 ? "deep" : ""}`, top, element("b", "", name), element("span", "", detail));
  const [top, ...under] = step.open.slice(0, 1 + mostUnder);
  const discards = element("div", "discards", ...under.map(chip));
  const more = step.openSize - 1 - under.length;
  if (more > 0) discards.append(element("span", "more", `+${more}`));
  discards.title = "Under the open card, latest first";
  return element(
    "div",
    "piles",
    pile("cut card", face(cut), `${RANKS[wild]} is wild`, 1),
    pile("closed", step.closedSize ? element("div", "card back") : slot(), counted(step.closedSize, "card"), step.closedSize),
    pile("open", face(top), counted(step.openSize, "card"), step.openSize),
    pile("finish", face(step.finish), "", 1),
    discards,
  );
}

const sheetRow = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
const sheetHead = (names) =>
  sheetRow("th", ["Deal", ...names.map((name, seat) => Object.assign(element("span", "", dot(seat), name), { title: name }))]);
