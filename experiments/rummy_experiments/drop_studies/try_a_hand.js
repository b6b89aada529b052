// The form that takes a hand and a table, and shows Drop or Play with the count itemised.

const study = JSON.parse(document.getElementById("study").textContent);
const fields = document.getElementById("table").elements;
const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const PLACES = ["1st", "2nd", "3rd", "4th", "5th", "6th"];
const NEVER = -999;
const NOUNS = {
  pure_sequences: "Pure sequences",
  jokers: "Jokers and wild cards",
  sets: "Sets",
  near_pairs: "Close pairs in a suit",
  high_triples: "High cards, in threes (any left over do not count)",
  dropped: "Opponents who dropped",
};
const nameOf = (card) => (card === PRINTED_JOKER ? "printed joker" : RANKS[card % 13] + "♠♥♦♣"[Math.floor(card / 13)]);

function readCards(text) {
  const plain = text.normalize("NFKC").toUpperCase().replace(/[\uFE0E\uFE0F*]/g, "");
  const words = plain.match(/JOKER|JK|(?:10|[2-9TAJQK]) ?[SHDC♠♥♦♣♤♡♢♧]|[^\s,;|/()[\]"'.-]+/g) ?? [];
  return words.map((word) => {
    if (word === "JK" || word === "JOKER") return PRINTED_JOKER;
    const rank = RANKS.indexOf(word.slice(0, -1).trim().replace("T", "10"));
    const suit = "SHDC♠♥♦♣♤♡♢♧".indexOf(word.at(-1));
    if (rank < 0 || suit < 0) throw new RangeError(`“${word}” is not a card. Write cards like AS, 10H or QD.`);
    return (suit % 4) * 13 + rank;
  });
}

// Sets a list's choices, and keeps the chosen one if it is still among them.
function offer(name, choices, chosen = fields[name].value) {
  fields[name].replaceChildren(...choices.map(([value, text]) => new Option(text, value, false, `${value}` === `${chosen}`)));
  return Number(fields[name].value);
}

function readTable() {
  const players = Number(fields.players.value);
  const turn = Number(fields.turn.value);
  const seat = offer("seat", upTo(players).map((place) => [place, `${PLACES[place]} to play`]));
  fields.seat.disabled = turn > 1;
  // At your first turn only those before you have moved, and one opponent must be left.
  const most = Math.min(turn === 1 ? seat : players, players - 2);
  return { players, turn, seat, dropped: offer("dropped", upTo(most + 1).map((count) => [count, count])), opponents: fields.opponents.value };
}

function check(cards, open, players) {
  if (cards.length !== 13) throw new RangeError(`Enter 13 cards. That is ${cards.length}.`);
  if (open.length !== 1) throw new RangeError("Enter the one card on top of the open deck.");
  const decks = study.decks[study.sizes.indexOf(players)];
  for (const card of [...cards, ...open]) {
    const copies = decks * (card === PRINTED_JOKER ? study.rules.jokers_per_deck : 1);
    if ([...cards, ...open].filter((other) => other === card).length > copies) {
      throw new RangeError(`${nameOf(card)} is there too often. With ${players} players, the pack in this study holds ${copies}.`);
    }
  }
}

function reasonFor({ count, limit, price, points, drops }) {
  if (price === null) return "The rules forbid a drop now.";
  if (limit === NEVER) return `Your count is ${count}, but here it never pays to drop.`;
  const compared = `Your count is ${count}, which is ${count < limit ? "below" : "not below"} the limit of ${limit}.`;
  if (drops || count >= limit) return compared + (count === limit || count === limit - 1 ? " It is close." : "");
  return `${compared} But your hand would lose only ${points} points now, and the drop costs ${price}.`;
}

function addRow(...texts) {
  const row = document.getElementById("items").insertRow();
  for (const text of texts) row.insertCell().textContent = text;
}

function update() {
  const say = (call, because) => {
    document.getElementById("call").textContent = call;
    document.getElementById("because").textContent = because;
  };
  document.getElementById("items").replaceChildren();
  try {
    const [table, cards, open] = [readTable(), readCards(fields.hand.value), readCards(fields.open.value)];
    check(cards, open, table.players);
    const judged = judge(study, cards, Number(fields.wild.value), open[0], table);
    say(judged.drops ? "Drop." : "Play.", reasonFor(judged) + (judged.usesOpen ? ` The open card, ${nameOf(open[0])}, is counted as yours.` : ""));
    for (const [name, groups] of Object.entries(judged.found).filter(([name, groups]) => groups.length && study.weights[name])) {
      const listed = name === "dropped" ? "" : `: ${groups.map((group) => group.map(nameOf).join("\u00a0")).join(", ")}`;
      addRow(NOUNS[name] + listed, `${groups.length} × ${study.weights[name]} = ${groups.length * study.weights[name]}`);
    }
    addRow("Your count", judged.count);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    say("", error.message);
  }
}

offer("wild", RANKS.map((name, rank) => [rank, name]), 6);
offer("players", study.sizes.map((size) => [size, size]));
offer("turn", [[1, "Turn 1"], [2, `Turns 2 to ${study.lateTurn - 1}`], [study.lateTurn, `Turn ${study.lateTurn} or later`]]);
document.getElementById("table").oninput = update;
document.getElementById("table").onsubmit = (event) => event.preventDefault();
update();
