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
  if (said.kind === "hint") return [[said.advice.moves[0].action, "better"]];
  return [[said.action, said.kind === "tried" && isLevel(spokenOf(said)) ? "better" : "played"]];
}

function hint({ advice }) {
  const [best, ...others] = advice.moves;
  const level = others.filter(isLevel);
  const next = others.find((move) => !isLevel(move));
  const parts = [say("h2", `The best move is to ${wordsOf(best)}.`, "good")];
  if (level.length) parts.push(say("p", `It is too close to call, and may be as good to ${level.map(wordsOf).join(" or to ").replaceAll(" or to discard", " or")}.`));
  if (next) parts.push(say("p", `${capital(doing(next))} is ${points(next.points_lost)} worse. ${next.reason}`));
  return parts;
}

function stopped(said) {
  const move = spokenOf(said);
  return [
    say("h2", `Wait: ${doing(move)} is ${worse(move)}.`, "bad"),
    say("p", move.reason),
    row(button("Take it back", "takeBack", { main: true }), button("Show the best", "hint", { nth: 2 }), button("Play it anyway", "insist")),
  ];
}

function tried(said) {
  const [move, [best]] = [spokenOf(said), said.advice.moves];
  const back = button("Back to the debrief", "game", { main: true, nth: 2 });
  if (move === best) return [say("h2", `Right: it is best to ${wordsOf(move)}.`, "good"), row(back)];
  if (isLevel(move)) return [say("h2", `Good: that is about as good as the best move, which is to ${wordsOf(best)}.`, "good"), row(back)];
  return [
    say("h2", `Not yet: ${doing(move)} is ${worse(move)}.`, "bad"),
    say("p", move.reason),
    say("p", "Try another move, or ask for a hint."),
  ];
}

function drillAnswer(said) {
  const { advice } = said;
  const [move, [best]] = [spokenOf(said), advice.moves];
  const answer = best.action === DROP ? "drop" : "play on";
  let verdict = `Right: ${answer}.`;
  if (advice.too_close) verdict = "Too close to call, so either answer counts as right.";
  else if (move !== best) verdict = `No: ${answer}. Your answer is ${points(move.points_lost)} worse on average.`;
  const { reason } = advice.moves.find((each, at) => at && (each.action === DROP || best.action === DROP));
  return [say("h2", verdict, advice.too_close || move === best ? "good" : "bad"), say("p", reason)];
}

function mistake({ place, turn, move, best, taken_back: takenBack }, nth) {
  const what = takenBack ? `you were about to ${wordsOf(move)}, but took it back` : `you chose to ${wordsOf(move)}`;
  const better = element("details", "", element("summary", "", "Show the best move"), say("span", `It was best to ${wordsOf(best)}.`));
  return element("li", "", say("b", `On turn ${turn} ${what}. That was ${worse(move)}.`), say("p", move.reason), row(button("Try it again", "retry", { place, nth: `-${nth}` }), better));
}

function debrief({ luck, pointsLost, mistakes, isOut, isOver }) {
  const { table, untrained } = state;
  const isMatch = table.sheet !== null;
  const next = isMatch && (isOver || isOut) ? "New match" : "Next deal";
  const own = table.seats[table.viewer];
  const parts = [element("h2", "", moveWithSuits(table.caption)), row(button(next, "next", { main: true }))];
  if (own.state) parts.splice(1, 0, element("p", "", `${ownResult(own.state)}${isOut ? " You have reached the pool's limit, so you are out of the match." : ""}`));
  if (untrained) parts.push(element("h3", "", "Your moves were not judged"), element("p", "", untrained));
  else {
    const sum = pointsLost < 0.05 ? "You played no mistake" : `Your mistakes cost ${points(pointsLost)} in all`;
    parts.push(element("h3", "", sum));
    if (mistakes.length) parts.push(element("ol", "", ...mistakes.map(mistake)));
    else if (pointsLost >= 0.05) parts.push(element("p", "", "No single move cost enough to be worth listing."));
    parts.push(element("small", "", `These are averages over the cards that could have come, so they do not add up to your result, and you can make a mistake in a deal that you win.${isMatch ? " In a match, they measure your lost chance of winning the match, converted to points." : ""}`));
  }
  const kind = Math.abs(luck) < 3 ? "Your luck was about average" : `You were ${luck > 0 ? "lucky" : "unlucky"}`;
  parts.push(element("h3", "", kind), element("p", "", `The deal and everyone's draws from the closed deck were worth ${points(luck)} ${luck > 0 ? "more" : "less"} to you than average cards.`));
  if (table.seats.some((seat) => seat.cardCount && !seat.hand)) parts.push(element("small", "", "As at a real table, only hands that are scored are shown. A dropped hand stays hidden, and so does that of the last player left."));
  return parts;
}

// A seat's state ends in "pays 20", "wins 34" or, in a pool, "scores 20".
function ownResult(text) {
  const [, verb, count] = text.match(/(pays|wins|scores) ([\d.]+)/) ?? [];
  if (verb === "scores") return `This deal adds ${counted(Number(count), "penalty point")} to your total.`;
  return verb === "pays" ? `You lose ${counted(Number(count), "point")}.` : "";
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
  else if (state.said) parts = { hint, stopped, tried, answer: drillAnswer }[state.said.kind](state.said);
  else if (state.hasFailed && state.screen === "game") parts = failure();
  $("#tutor").hidden = !parts.length;
  if (!fill($("#tutor"), ...parts) || !parts.length) return;
  if (state.debrief) return scrollTo(0, 0);
  $("#buttons").scrollIntoView({ block: "nearest" });
  $("#tutor").scrollIntoView({ block: "nearest" });
}

function drawScore() {
  const score = state.screen === "drill" && state.drill;
  $("#score").hidden = !score;
  if (!score) return;
  const losses = `Your answers have cost ${points(score.points_lost)} in all. Never dropping would have cost ${points(score.lost_by_never_dropping)}.`;
  fill($("#score"), element("h2", "", `Your score: ${score.right} right out of ${score.hands}`), score.hands ? losses : "");
}
