"use strict";
// Draws the steps that replay/__init__.py prepared. Users' text only ever goes into text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const PLAY_INTERVAL_MS = 800;
const SMALLEST_CARDS = 0.78; // of their full size, which makes a rank 11 pixels high
const CONTROLS_HEIGHT = 100;
// A report shows this page in a frame, which has no address: the report keeps it instead.
const framed = parent !== window;
const lastStep = data.steps.length - 1;
const players = data.names.length;

// `viewer` is a seat, or null for all cards up.
const state = { step: 0, viewer: null, timer: null, layout: null };

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

const sees = (seat) => state.viewer === null || state.viewer === seat;
const captionOf = (step) => moveWithSuits(sees(step.mover) ? step.caption : step.publicCaption);

function visibleHand(step, seat) {
  const place = data.seats[step.seats[seat]];
  return place.hand !== null && (sees(seat) || place.laidDown) ? data.hands[place.hand] : null;
}

function placedSeat(step, seat) {
  const box = seatBox(seat, data.names[seat], data.seats[step.seats[seat]], visibleHand(step, seat), data.deals[step.deal].wild, sees(seat));
  if (seat === step.mover && step.gained !== null && sees(seat)) {
    [...box.querySelectorAll(`[data-card="${step.gained}"]`)].pop()?.classList.add("new");
  }
  const order = (seat - (state.viewer ?? 0) + players) % players;
  const [x, y] = data.geometry.centres[order];
  box.style.cssText = `--x:${x}px; --y:${y}px; --order:${order}`;
  return box;
}

// One seat's view leaves out what is still to come, as well as the other hands.
const horizon = (deal) => (state.viewer === null ? deal.last : state.step);

function drawChart(measure, top) {
  const deal = data.deals[data.steps[state.step].deal];
  const x = (index) => 28 + (246 * (index - deal.first)) / Math.max(1, deal.last - deal.first);
  const y = (value) => 88 - (80 * value) / top;
  const shapes = [0, Math.round(top / 2), top].flatMap((value) => [
    shape("line", { x1: 28, x2: 274, y1: y(value), y2: y(value) }),
    shape("text", { x: 23, y: y(value) + 3 }, value),
  ]);
  shapes.push(shape("line", { class: "now", x1: x(state.step), x2: x(state.step), y1: 4, y2: 92 }));
  for (let seat = 0; seat < players; seat++) {
    const style = `--seat:${COLOURS[seat]}`;
    // Equal distances are common, so each seat's line is nudged to stay visible.
    const nudge = measure === "distance" && state.viewer === null ? seat - (players - 1) / 2 : 0;
    const points = (from, to) =>
      data.steps.slice(from, to + 1).flatMap((step, offset) => {
        const hand = data.seats[step.seats[seat]].out ? null : visibleHand(step, seat);
        return hand ? [[x(from + offset), y(hand[measure]) + nudge]] : [];
      });
    const past = points(deal.first, state.step);
    shapes.push(shape("polyline", { style, class: "later", points: points(state.step, horizon(deal)).join(" ") }));
    shapes.push(shape("polyline", { style, points: past.join(" ") }));
    if (past.length) shapes.push(shape("circle", { style, r: 3, cx: past.at(-1)[0], cy: past.at(-1)[1] }));
  }
  $(`#${measure}`).replaceChildren(...shapes);
}

const dealsByNumber = new Map(data.deals.map((deal) => [String(deal.number), deal]));

function dealRow([number, ...scores], step, later) {
  const deal = dealsByNumber.get(number);
  if (deal === undefined) return sheetRow("td", [number, ...scores]);
  const button = element("button", "", number);
  button.ariaLabel = `Go to deal ${number}`;
  const row = sheetRow("td", [button, ...scores.map((score) => (later ? "" : score))]);
  row.classList.toggle("current", deal === data.deals[step.deal]);
  row.classList.toggle("later", later);
  row.onclick = () => jump(deal.first);
  return row;
}

function drawSheet(step) {
  if (data.sheet === null) return;
  const shown = state.viewer === null ? data.sheet.rows : data.sheet.rows.slice(0, step.dealsScored);
  const rows = shown.map((cells, index) => dealRow(cells, step, index >= step.dealsScored));
  const total = sheetRow("td", data.sheet.totals[step.dealsScored]);
  total.title = "At this moment of the match";
  $("#sheet table").replaceChildren(sheetHead(data.names), ...rows, total);
  $("#sheet table").classList.toggle("crowded", players > 3);
  $("#sheet small").textContent = data.sheet.title.toLowerCase();
  $("#sheet").hidden = false;
  const pane = $("#sheet div");
  const current = $("#sheet .current");
  pane.scrollTop = current ? current.offsetTop + 3 * current.offsetHeight - pane.clientHeight : pane.scrollHeight;
  if (pane.scrollHeight > pane.clientHeight) $("#sheet small").append("; scroll for the other deals");
}

function drawLog(deal) {
  const list = $("#log ol");
  const items = data.steps.slice(deal.first, horizon(deal) + 1).map((step, offset) => {
    const index = deal.first + offset;
    const when = index === state.step ? "current" : index > state.step ? "later" : "";
    const item = element("li", when, step.mover === null ? "" : dot(step.mover), captionOf(step));
    const advice = index > deal.first && adviceAt(data.steps[index - 1]);
    if (advice) item.append(element("b", "lost", ` That ${advice.played.name.startsWith("discard") ? "discard" : "choice"} cost ${advice.points_lost.toFixed(1)}. Better: ${withSuits(advice.better.words)}.`));
    item.onclick = () => jump(index);
    return item;
  });
  list.replaceChildren(...items);
  list.scrollTop = items[state.step - deal.first].offsetTop - list.clientHeight / 2;
}

// A review's verdict on the move that comes next. It names cards, so other seats do not get it.
const adviceAt = (step) => (step.advice && sees(step.advice.seat) ? step.advice : null);

function markMove(seat, words, className) {
  const [verb, name] = words.split(" ");
  const card = name === "JK" ? PRINTED_JOKER : "SHDC".indexOf(name?.at(-1)) * 13 + RANKS.indexOf(name?.slice(0, -1));
  const place = { discard: `[data-seat="${seat}"] [data-card="${card}"]`, draw: ".pile.closed .card", take: ".pile.open .card" };
  if (place[verb]) $(place[verb])?.classList.add(className);
}

function drawAdvice(advice, wild) {
  $("#advice").hidden = advice === null;
  if (advice === null) return;
  const outcome = (side, opening) => {
    const { name, words, hand } = advice[side];
    markMove(advice.seat, name, side);
    const said = element("p", "", opening, element("b", side, withSuits(words)), ".");
    if (hand === null) return [said];
    const when = name.startsWith("draw") ? "Before the new card" : name.startsWith("declare") ? "The hand" : "That leaves";
    return [said, element("small", "", `${when}: ${counted(hand.distance, "card")} short of a declaration, ${counted(hand.points, "point")}`), element("div", "hand", ...fansOf(hand, wild))];
  };
  const cost = `On average the mistake costs ${advice.points_lost.toFixed(1)} points, whatever happened in this deal.`;
  const [played, better] = [advice.played.hand, advice.better.hand];
  const looksWorse = advice.habit && advice.played.name.startsWith("discard") && better && (better.distance > played.distance || better.points > played.points);
  $("#advice").replaceChildren(
    ...outcome("played", `Next, ${data.names[advice.seat]} chose to `),
    ...outcome("better", "It was better to "),
    element("p", "", `${withSuits(advice.why ?? "")}${looksWorse ? " That matters more than the distance or points that the better move gives up." : ""} ${cost}`),
  );
}

// Where the seats are listed, some are out of sight.
function followMover(step) {
  if (!document.body.classList.contains("listed")) return;
  const seat = step.mover === null ? $(".seat.lit") : $(`[data-seat="${step.mover}"]`);
  if (!$("#advice").hidden) return $("#advice").scrollIntoView({ block: "nearest" });
  seat?.scrollIntoView({ block: "nearest" });
}

function draw() {
  const step = data.steps[state.step];
  const deal = data.deals[step.deal];
  $("#table").replaceChildren(piles(step, deal), ...data.names.map((_, seat) => placedSeat(step, seat)));
  $("#title").textContent = deal.title;
  $("#caption").textContent = captionOf(step);
  drawAdvice(adviceAt(step), deal.wild);
  $("#slider").value = state.step;
  $("#position").textContent = `${state.step} / ${lastStep}`;
  $("#play").textContent = state.timer === null ? "Play" : "Pause";
  $("#first").disabled = $("#back").disabled = state.step === 0;
  $("#last").disabled = $("#next").disabled = state.step === lastStep;
  if (data.deals.length > 1) {
    $("#previous-deal").disabled = step.deal === 0;
    $("#next-deal").disabled = step.deal === data.deals.length - 1;
  }
  [...$("#views").children].forEach((button, index) => {
    button.ariaPressed = index - 1 === (state.viewer ?? -1);
  });
  drawChart("distance", data.largestDistance);
  drawChart("points", data.maxPoints);
  drawSheet(step);
  drawLog(deal);
  followMover(step);
}

function show(step, viewer = state.viewer) {
  state.step = Math.max(0, Math.min(lastStep, step));
  state.viewer = viewer;
  if (state.step === lastStep) pause();
  draw();
  const address = `step=${state.step}${viewer === null ? "" : `&seat=${viewer}`}`;
  if (framed) parent.postMessage({ address }, "*");
  try {
    history.replaceState(null, "", `#${address}`);
  } catch {
    // A sandboxed frame has no address to keep, and some browsers limit how often it may change.
  }
}

function pause() {
  clearInterval(state.timer);
  state.timer = null;
}

function jump(step) {
  pause();
  show(step);
}

function togglePlay() {
  if (state.timer !== null) return jump(state.step);
  state.timer = setInterval(() => show(state.step + 1), PLAY_INTERVAL_MS);
  show(state.step === lastStep ? 0 : state.step);
}

function jumpDeal(direction) {
  const number = data.steps[state.step].deal;
  if (direction > 0) return jump(data.deals[number + 1]?.first ?? state.step);
  const start = data.deals[number].first;
  jump(state.step > start ? start : (data.deals[number - 1]?.first ?? 0));
}

const KEYS = {
  ArrowLeft: () => jump(state.step - 1),
  ArrowRight: () => jump(state.step + 1),
  ...(data.deals.length > 1 && { ArrowUp: () => jumpDeal(-1), ArrowDown: () => jumpDeal(1) }),
  Home: () => jump(0),
  End: () => jump(lastStep),
  " ": togglePlay,
  a: () => show(state.step, null),
  A: () => show(state.step, null),
  ...(framed && { Escape: () => parent.postMessage({ close: true }, "*") }),
  ...data.names.map((_, seat) => () => show(state.step, seat)),
};

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1) || document.body.dataset.start || (framed ? window.name : ""));
  const seat = Number.parseInt(wanted.get("seat"));
  show(Number.parseInt(wanted.get("step")) || 0, seat >= 0 && seat < players ? seat : null);
}

const scaleToFit = (width, height) => Math.min(width / data.geometry.width, height / data.geometry.height);

function fitTable() {
  const { width, height, seatWidth, seatHeight, zoom } = data.geometry;
  const scale = scaleToFit($("#stage").clientWidth, $("#stage").clientHeight);
  $("#table").style.cssText = `--width:${width}px; --height:${height}px; --scale:${scale};
    --seat-width:${seatWidth}px; --seat-height:${seatHeight}px; --zoom:${zoom}`;
}

function chooseLayout() {
  // In one column the stage is as high as its layout makes it, so the window is the limit.
  const oneColumn = $("aside").offsetLeft === $("main").offsetLeft;
  const height = oneColumn ? document.documentElement.clientHeight - CONTROLS_HEIGHT : $("#stage").offsetHeight;
  const cardSize = scaleToFit($("#stage").offsetWidth, height) * data.geometry.zoom;
  const listed = cardSize < SMALLEST_CARDS;
  document.body.classList.toggle("listed", listed);
  // A new width moves everything. The height is left out, since a phone's changes as it scrolls.
  const layout = `${listed} ${innerWidth}`;
  if (layout !== state.layout) followMover(data.steps[state.step]);
  state.layout = layout;
}

for (const viewer of [null, ...data.names.keys()]) {
  const label = viewer === null ? ["All cards up"] : [dot(viewer), data.names[viewer]];
  const button = element("button", "", ...label);
  button.title = viewer === null ? "Key A" : `See it as this seat (key ${viewer})`;
  button.onclick = () => show(state.step, viewer);
  $("#views").append(button);
}
$("#first").onclick = KEYS.Home;
$("#back").onclick = KEYS.ArrowLeft;
$("#play").onclick = togglePlay;
$("#next").onclick = KEYS.ArrowRight;
$("#last").onclick = KEYS.End;
if (data.deals.length > 1) {
  $("#previous-deal").onclick = () => jump(data.deals[data.steps[state.step].deal - 1].first);
  $("#next-deal").onclick = KEYS.ArrowDown;
}
$("#slider").max = lastStep;
$("#slider").oninput = (event) => jump(Number(event.target.value));
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, event.key)) return;
  // Space still presses a button that was reached with the Tab key.
  if (event.key === " " && event.target instanceof HTMLButtonElement) return;
  event.preventDefault();
  KEYS[event.key]();
});
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("hashchange", followAddress);
new ResizeObserver(fitTable).observe($("#stage"));
// A frame may get its size after this script has run, and then no resize event tells of it.
new ResizeObserver(() => requestAnimationFrame(chooseLayout)).observe($("main"));
addEventListener("resize", chooseLayout);
followAddress();
chooseLayout();
fitTable();
