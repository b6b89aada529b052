"use strict";
// What the tutor says: hints, stopped moves, the debrief and the drill's answers.

const [DRAW, TAKE, DROP, DECLARE] = [53, 54, 55, 56];
const WORDS = { draw: "draw from the closed deck", take: "take the open card" };
const points = (value) => `${Math.abs(value).toFixed(1)} points`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const wordsOf = (move) => WORDS[move.move] ?? move.move;
const doing = (move) => wordsOf(move).replace(/^\w+/, (verb) => `${verb.replace(/e$/, "").replace("drop", "dropp")}ing`);
const worse = (move) => `${points(move.points_lost)} worse than the best move`;
const isLevel = (move) => move.behind <= move.behind_ci95;

// Our own sentences, with their cards in colour.
function say(tag, text, className = "") {
  const parts = withSuits(text).split(/((?:10|[2-9AJQK])[♥♦])/);
  return element(tag, className, ...parts.map((part, at) => (at % 2 ? element("span", "red", part) : part)));
}

function button(text, command, { main = false, ...data } = {}) {
  const made = element("button", main ? "main" : "", text);
  made.id = `${command}${data.place ?? ""}${data.nth ?? ""}`;
  Object.assign(made.dataset, { do: command, ...data });
  return made;
}

const row = (...children) => element("div", "row", ...children);
const spokenOf = ({ advice, action }) => advice.moves.find((move) => move.action === action);

// The moves to outline on the table: a bad one in red, and the best in blue.
function marks() {
  const { said } = state;
  if (!said || said.kind === "answer") return [];
  if (said.kind === "question") return [[said.action, "played"]];
  if (said.kind === "hint") return [[said.advice.moves[0].action, "better"]];
  return [[said.action, said.kind === "tried" && isLevel(spokenOf(said)) ? "better" : "played"]];
}

function hint({ advice }) {
  const [best, ...others] = advice.moves;
  const level = others.filter(isLevel);
  const next = others.find((move) => !isLevel(move));
  const heading = level.length ? `The best move is probably to ${wordsOf(best)}.` : `The best move is to ${wordsOf(best)}.`;
  const parts = [say("h2", heading, "good")];
  const rivals = level.map(doing).join(" or ").replaceAll(" or discarding", " or");
  if (level.length) parts.push(say("p", `${capital(rivals)} may be just as good.`));
  if (next) parts.push(say("p", `${capital(doing(next))} is ${points(next.points_lost)} worse. ${next.reason}`));
  else if (others.length) parts.push(say("p", advice.why));
  return parts;
}

const CLOSE_CALL = "Overall, though, the two moves are close in points, so the tutor may be wrong.";
const bestMove = (best) => element("details", "", element("summary", "", "Show the best move"), say("span", `The best move is to ${wordsOf(best)}.`));
const nameOf = (action) => ({ [DRAW]: "Draw", [TAKE]: "Take it", [DROP]: "Drop", [DECLARE]: "Declare" })[action] ?? `Discard ${cardName(action)}`;

function stopped(said) {
  const move = spokenOf(said);
  return [
    say("h2", `Wait: ${doing(move)} is ${worse(move)}.`, "bad"),
    say("p", `${move.reason} ${isLevel(move) ? CLOSE_CALL : ""}`),
    row(button("Take it back", "takeBack", { main: true }), button(`${nameOf(said.action)} anyway`, "insist"), bestMove(said.advice.moves[0])),
  ];
}

const question = ({ text, action }) => [say("h2", text), row(button("No", "takeBack", { main: true }), button(`Yes, ${nameOf(action).replace(/^./, (letter) => letter.toLowerCase())}`, "insist"))];

function tried(said) {
  const [move, [best]] = [spokenOf(said), said.advice.moves];
  const back = button("Back to the debrief", "game", { main: true, nth: 2 });
  if (move === best) return [say("h2", `Right: it is best to ${wordsOf(move)}.`, "good"), row(back)];
  if (isLevel(move)) return [say("h2", `Good: that is about as good as the best move, which is to ${wordsOf(best)}.`, "good"), row(back)];
  return [say("h2", `Not yet: ${doing(move)} is ${worse(move)}.`, "bad"), say("p", move.reason), say("p", "Try another move, or ask for a hint.")];
}

function drillAnswer(said) {
  const { advice } = said;
  const [move, [best]] = [spokenOf(said), advice.moves];
  const answer = best.action === DROP ? "drop" : "play on";
  let verdict = `Right: it is better to ${answer}.`;
  if (advice.too_close) verdict = "Too close to call, so either answer counts as right.";
  else if (move !== best) verdict = `Wrong: it is ${points(move.points_lost)} better to ${answer}.`;
  const { reason } = advice.moves.find((each, at) => at && (each.action === DROP || best.action === DROP));
  return [say("h2", verdict, advice.too_close || move === best ? "good" : "bad"), say("p", reason), row(button("Next hand", "drill", { main: true }))];
}

function mistake({ place, turn, move, best, taken_back: takenBack }, nth) {
  const what = takenBack ? `you were about to ${wordsOf(move)}, but took it back` : `you chose to ${wordsOf(move)}`;
  const verdict = say("b", `On turn ${turn} ${what}. That was ${worse(move)}.`);
  // A close call would pass as a good answer, so there is nothing to try again.
  const offer = button(isLevel(move) ? "See the position" : "Try it again", "retry", { place, action: move.action, nth: `-${nth}` });
  return element("li", "", verdict, say("p", `${move.reason} ${isLevel(move) ? CLOSE_CALL : ""}`), row(offer, bestMove(best)));
}

function debrief({ luck, pointsLost, mistakes, isOut, isOver }) {
  const { table, untrained } = state;
  const isMatch = table.sheet !== null;
  const next = isMatch && (isOver || isOut) ? "New match" : "Next deal";
  const own = table.seats[table.viewer];
  const parts = [element("h2", "", moveWithSuits(table.caption)), row(button(next, "next", { main: true }))];
  if (own.state) parts.splice(1, 0, element("p", "", `${ownResult(own.state)}${isOut ? " You have reached the pool's limit, so you are out of the match." : ""}`));
  if (state.hand === null) return parts; // only the leaders play a tie-break
  if (untrained) parts.push(element("h3", "", "Your moves were not judged"), element("p", "", untrained));
  else {
    const sum = pointsLost < 0.05 ? "You played no mistake" : `Your mistakes cost ${points(pointsLost)} in all`;
    parts.push(element("h3", "", sum));
    const aside = mistakes.some((each) => each.taken_back) ? " A move that you took back is not in that total." : "";
    if (mistakes.length) parts.push(element("p", "", `These were the costliest. The total also counts the smaller ones.${aside}`), element("ol", "", ...mistakes.map(mistake)));
    else if (pointsLost >= 0.05) parts.push(element("p", "", "No single move cost as much as 1 point."));
    parts.push(element("small", "", `These are averages over the cards that could have come, so they do not add up to your result, and you can make a mistake in a deal that you win.${isMatch ? " In a match, they measure your lost chance of winning the match, converted to points." : ""}`));
  }
  const kind = Math.abs(luck) < 3 ? "your luck was about average" : `the cards ${luck > 0 ? "favoured you" : "were against you"}`;
  const expected = `The shuffle made your expected result ${points(luck)} ${luck > 0 ? "better" : "worse"} than an average shuffle would.`;
  parts.push(element("h3", "", `Luck: ${kind}`), element("p", "", `${expected} This comes from every player's starting hand and closed draws. Nobody's choices count as luck.`));
  if (table.seats.some((seat) => seat.cardCount && !seat.hand)) parts.push(element("small", "", "As at a real table, another player shows their hand only if it is scored."));
  return parts;
}

// The person's own state ends in "pay 20", "win 34" or, in a pool, "score 20".
function ownResult(text) {
  const [, verb, count] = text.match(/(pay|win|score) ([\d.]+)/) ?? [];
  if (verb === "score") return `This deal adds ${counted(Number(count), "penalty point")} to your total.`;
  return verb === "pay" ? `You lose ${counted(Number(count), "point")}.` : "";
}

function failure() {
  const name = state.table.names[state.table.seats.findIndex((seat) => seat.lit)];
  return [
    element("h2", "bad", `${name} failed to move.`),
    element("p", "", "Your game is safe. The error is in the terminal where you started rummy play, since it may name that player's cards."),
    row(button("Ask it again", "advance", { main: true }), button("Make it forfeit the deal", "forfeit")),
  ];
}

function drawTutor() {
  let parts = [];
  if (state.debrief) parts = debrief(state.debrief);
  else if (state.said) parts = { hint, stopped, question, tried, answer: drillAnswer }[state.said.kind](state.said);
  else if (state.hasFailed && state.screen === "game") parts = failure();
  $("#tutor").hidden = !parts.length;
  if (!fill($("#tutor"), ...parts) || !parts.length) return;
  if (state.debrief) return scrollTo(0, 0);
  $("#buttons").scrollIntoView({ block: "nearest" });
  $("#tutor").scrollIntoView({ block: "nearest" });
  $("#takeBack")?.focus({ preventScroll: true });
}

function drawScore() {
  const { drill, payoffs, screen, table } = state;
  let parts = [];
  if (screen === "drill" && drill.hands) {
    const losses = `Beside the best answers, yours have cost ${points(drill.points_lost)}. On the same hands, answering “play on” every time would have cost ${points(drill.lost_by_never_dropping)}.`;
    parts = [element("h2", "", `Your score: ${drill.right} right out of ${drill.hands}`), losses];
  } else if (screen !== "drill" && table.sheet === null && payoffs.length) {
    const total = Math.round(payoffs.reduce((sum, each) => sum + each));
    parts = [`After ${counted(payoffs.length, "deal")}, you are ${total ? `${counted(Math.abs(total), "point")} ${total > 0 ? "ahead" : "behind"}` : "level"}.`];
  }
  $("#score").hidden = !parts.length;
  fill($("#score"), ...parts);
}
