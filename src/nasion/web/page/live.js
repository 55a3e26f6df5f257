// The live view: the depth stream, each person's track, evidence and verdict, and the guided capture.

const [LOOK_MS, IDLE_LOOK_MS] = [60, 500];
const TRAIL_LENGTH = 40;
// A visit's bar spans this far on each side of its threshold.
const BAR_REACH = 20;
const [listingVisits, capturing] = [new Latest(), new Latest()];
let [isLooking, framesSeen, visitsSeen] = [false, 0, 0];
// The latest places of each visit in view.
let trails = new Map();
// The id of the capture that this tab is guiding, or null.
let myCapture = null;

async function keepLooking() {
  $("live").hidden = !service.live;
  if (isLooking) return;
  isLooking = true;
  while (service?.live) {
    const started = performance.now();
    const isPlaying = !document.hidden && (await look());
    await pause((isPlaying ? LOOK_MS : IDLE_LOOK_MS) - (performance.now() - started));
  }
  isLooking = false;
  endCapture("");
  showFrame({ visits: [] });
}

/** Show the source as it is now. Resolves to whether it is playing. */
async function look() {
  const awaited = myCapture;
  try {
    const view = await call("GET", "live", { query: { seen: framesSeen } });
    if (view.state === "waiting") await call("POST", "live/play");
    // The markers must move with the picture, and not before it.
    if (view.picture) await element("img", { src: view.picture }).decode();
    showSource(view);
    showFrame(view);
    if (view.n_visits !== visitsSeen) listEarlierVisits();
    visitsSeen = view.n_visits;
    if (awaited && awaited === myCapture) showCapture(view.capture);
    return view.state !== "ended";
  } catch (error) {
    showFrame({ visits: [] });
    tell("live-message", error.message, true);
    return false;
  }
}

function showSource({ source, camera, state, fault }) {
  tell("source", camera ? source : `${source}, a recording`);
  tell("play", camera ? "Open the camera again" : "Play again");
  $("play").hidden = state !== "ended";
  const isEmpty = fault?.code === "no-gallery";
  const note = isEmpty ? "Nobody is followed until someone is enrolled." : fault && worded(fault);
  tell("live-message", note ?? (state === "ended" ? "The recording has ended." : ""), Boolean(fault) && !isEmpty);
}

function showFrame({ state, n_frames = 0, picture, visits, fault }) {
  framesSeen = n_frames;
  if (picture) $("frame").src = picture;
  if (picture || state !== "playing") $("frame").hidden = !picture;
  const placed = visits.filter(({ place }) => place);
  const extended = ({ visit, place }) => [...(trails.get(visit) ?? []), ...(picture ? [place] : [])];
  trails = new Map(placed.map((seen) => [seen.visit, extended(seen).slice(-TRAIL_LENGTH)]));
  $("trails").replaceChildren(...placed.map(trailLine));
  $("markers").replaceChildren(...placed.map(marker));
  $("visits").replaceChildren(...visits.map(visitItem));
  const names = visits.map((seen) => element("span", {}, ...heading(seen)).textContent);
  const summary = names.length ? `In view: ${names.join(", ")}` : "Nobody is in view.";
  tell("in-view", state === "playing" && !fault ? summary : "");
  $("in-view").classList.toggle("spoken", names.length > 0);
}

function trailLine({ visit, verdict }) {
  const line = document.createElementNS($("trails").namespaceURI, "polyline");
  line.setAttribute("points", trails.get(visit).map(({ x, y }) => `${x},${y}`).join(" "));
  line.setAttribute("class", verdict);
  return line;
}

function marker(seen) {
  const label = element("span", {}, String(seen.visit));
  if (seen.verdict !== "undecided") label.append(" · ", ...heading(seen));
  const box = element("div", { className: `marker ${seen.verdict}` }, label);
  for (const [name, share] of Object.entries(seen.place)) box.style.setProperty(`--${name}`, `${100 * share}%`);
  return box;
}

function evidence({ score, threshold, n_frames }) {
  const scores = score === null ? "" : `, score ${score.toFixed(2)}, threshold ${threshold.toFixed(2)}`;
  return counted(n_frames, "frame") + scores;
}

function visitTitle(seen) {
  const number = element("span", { className: "soft" }, `Visit ${seen.visit}`);
  return element("div", { className: "row" }, element("strong", { className: "grow" }, ...heading(seen)), number);
}

function visitItem(seen) {
  const { score, threshold, verdict, advice } = seen;
  const bar = score === null ? [] : [scoreBar(score, threshold, [threshold - BAR_REACH, threshold + BAR_REACH])];
  const notes = [evidence(seen), ...advice.slice(0, 1)].map((note) => element("p", { className: "soft" }, note));
  return element("li", { className: verdict }, visitTitle(seen), ...bar, ...notes);
}

async function listEarlierVisits() {
  const isWanted = listingVisits.start();
  const visits = service?.live ? await call("GET", "live/visits").catch(() => []) : [];
  if (!isWanted()) return;
  const note = (seen) => element("p", { className: "soft" }, [evidence(seen), ...seen.advice.slice(0, 1)].join(": "));
  const item = (seen) => element("li", { className: seen.verdict }, visitTitle(seen), note(seen));
  $("recent").replaceChildren(...visits.map(item));
  $("recent-title").hidden = !visits.length;
}

/** Guide the person, and hand the finished scan to the cards below, where it is named and enrolled like any other. */
async function showCapture(capture) {
  if (capture?.id !== myCapture) return endCapture("The capture was stopped from elsewhere.", true);
  if (capture.state === "failed") return endCapture(worded(capture.fault), true);
  if (capture.state === "guiding") {
    tell("prompt", capture.advice);
    return tell("capture-message", `Capturing: ${counted(capture.n_frames, "frame")} so far.`);
  }
  endCapture("");
  forgetFiles();
  if (await takeUp(`a capture of ${capture.n_frames} frames`, [["capture", capture.id]])) {
    tell("enrol-message", "Captured. Check the face, and give it a name.");
    $("subject").focus();
  }
}

function endCapture(message, isError = false) {
  myCapture = null;
  tell("prompt", "");
  tell("capture", "Enrol from this view");
  tell("capture-message", message, isError);
}

$("capture").onclick = async ({ detail: nClicks }) => {
  if (nClicks > 1) return;
  const [isWanted, isCancelling] = [capturing.start(), myCapture !== null];
  endCapture("");
  try {
    const started = await call(isCancelling ? "DELETE" : "POST", "live/capture");
    if (isCancelling || !isWanted()) return;
    myCapture = started.id;
    tell("capture", "Cancel the capture");
  } catch (error) {
    endCapture(error.message, true);
  }
};
$("play").onclick = () => call("POST", "live/play").catch((error) => tell("live-message", error.message, true));
$("frame").onload = ({ target: { naturalWidth, naturalHeight } }) => {
  $("screen").style.setProperty("--aspect", naturalWidth / naturalHeight);
};
changes.addEventListener("change", keepLooking);
changes.addEventListener("change", listEarlierVisits);
changes.addEventListener("lost", listEarlierVisits);
