"use strict";
// The count of rummy_agents.drop, and a hand's points. A test holds both to the Python ones.
// A card is suit * 13 + rank, with the ace as rank 0.

const PRINTED_JOKER = 52;
const SUIT_STARTS = [0, 13, 26, 39];
const isJoker = (card, wild) => card === PRINTED_JOKER || card % 13 === wild;
const isHigh = (card) => card % 13 === 0 || card % 13 >= 9;
const upTo = (count) => [...Array(count).keys()];

// For each thing that counts, the groups of cards that make one.
function things(cards, wild) {
  const plain = cards.filter((card) => !isJoker(card, wild));
  const found = { pure_sequences: [], jokers: [], sets: [], near_pairs: [], high_triples: [] };
  for (const suit of SUIT_STARTS) {
    const ladder = upTo(14).map((step) => suit + (step % 13));
    for (let low = 0; low < 12; low++) {
      const run = ladder.slice(low, low + 3);
      if (!run.every((card) => cards.includes(card))) continue;
      found.pure_sequences.push(run);
      low += 2;
    }
    const held = upTo(14).filter((step) => plain.includes(ladder[step]));
    held.slice(1).forEach((step, at) => step - held[at] <= 2 && found.near_pairs.push([ladder[held[at]], ladder[step]]));
  }
  found.jokers = cards.filter((card) => isJoker(card, wild)).map((card) => [card]);
  const ranks = upTo(13).map((rank) => SUIT_STARTS.map((suit) => suit + rank).filter((card) => plain.includes(card)));
  found.sets = ranks.filter((set) => set.length >= 3);
  const high = plain.filter(isHigh);
  found.high_triples = upTo(Math.floor(high.length / 3)).map((at) => high.slice(3 * at, 3 * at + 3));
  return found;
}

// The open card counts if it is a joker or makes a meld. It is null where it may not be taken.
function thingsWithOpenCard(cards, wild, open) {
  const held = things(cards, wild);
  const taken = open === null ? held : things([...cards, open], wild);
  const usesOpen = ["pure_sequences", "jokers", "sets"].some((name) => taken[name].length > held[name].length);
  return { found: usesOpen ? taken : held, usesOpen };
}

function fitsInRun(cards, size) {
  if (new Set(cards).size < cards.length || cards.some((card) => Math.floor(card / 13) !== Math.floor(cards[0] / 13))) return false;
  return [0, 13].some((ace) => {
    const ranks = cards.map((card) => card % 13 || ace);
    return Math.max(...ranks) - Math.min(...ranks) < size;
  });
}

const [SET, SEQUENCE, PURE] = [1, 2, 3];

function meldKind(cards, wild) {
  if (cards.length < 3) return 0;
  if (!cards.includes(PRINTED_JOKER) && fitsInRun(cards, cards.length)) return PURE;
  const plain = cards.filter((card) => !isJoker(card, wild));
  if (fitsInRun(plain, cards.length)) return SEQUENCE;
  const isSet = cards.length <= 4 && new Set(plain).size === plain.length && plain.every((card) => card % 13 === plain[0] % 13);
  return isSet ? SET : 0;
}

// What the 13 cards would lose now. A set of cards is a bit mask of their places in the hand.
function handPoints(cards, wild, rules) {
  const all = 2 ** cards.length - 1;
  const cardsOf = (mask) => cards.filter((_, at) => (mask >> at) & 1);
  const valueOf = (card) => (isJoker(card, wild) ? 0 : isHigh(card) ? 10 : (card % 13) + 1);
  const totals = upTo(all + 1).map((mask) => cardsOf(mask).reduce((sum, card) => sum + valueOf(card), 0));
  const melds = upTo(all + 1).map((mask) => [mask, meldKind(cardsOf(mask), wild)]).filter(([, kind]) => kind);
  const memory = new Map();
  const least = (mask, needsSequence) => {
    const key = 2 * mask + needsSequence;
    if (!memory.has(key)) {
      const inside = melds.filter(([meld, kind]) => (meld & mask) === meld && (kind >= SEQUENCE || !needsSequence));
      memory.set(key, Math.min(needsSequence ? Infinity : totals[mask], ...inside.map(([meld]) => least(mask ^ meld, false))));
    }
    return memory.get(key);
  };
  const rests = melds.filter(([, kind]) => kind === PURE).map(([meld]) => all ^ meld);
  const beside = (rest) => Math.min(least(rest, rules.scoring !== "one_pure"), rules.scoring === "two_or_nothing" ? Infinity : totals[rest]);
  const isValid = rests.some((rest) => least(rest, true) === 0);
  const isFlat = !isValid && (rules.flat_loss || (rules.flat_without_pure && !rests.length));
  const points = isFlat ? rules.max_points : Math.min(totals[all], ...rests.map(beside));
  return Math.min(Math.max(points, rules.min_points), rules.max_points);
}

// `table` has `players`, `seat` (from 0), `turn` (from 1), `dropped` and `opponents`.
function judge(study, cards, wild, open, table) {
  const { rules, weights } = study;
  const isFirstOpenCard = table.turn === 1 && table.dropped >= table.seat;
  const mayTake = rules.take_open_joker || isFirstOpenCard || !isJoker(open, wild);
  const { found, usesOpen } = thingsWithOpenCard(cards, wild, mayTake ? open : null);
  found.dropped = upTo(table.dropped).map(() => []);
  const count = Object.entries(found).reduce((sum, [name, groups]) => sum + weights[name] * groups.length, 0);
  const limits = study[table.opponents][table.players];
  const limit = table.turn === 1 ? limits[table.seat] : limits.at(table.turn < study.lateTurn ? -2 : -1);
  const price = table.turn === 1 ? rules.first_drop : rules.middle_drop;
  const points = handPoints(cards, wild, rules);
  return { found, usesOpen, count, limit, price, points, drops: price !== null && count < limit && price < points };
}
