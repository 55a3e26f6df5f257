// The scan in hand: choosing it, seeing its quality, identifying it and enrolling it.

const CAMERA_FILE = /\.json$|metadata.*\.csv$/i;
const REJECTIONS = { stranger: "A stranger", undecided: "Undecided" };
const viewer = new Viewer($("face"));
let scans = [];
let camera = null;
// The fields that gave the face on show, or null. An answer about any others has come too late, and is dropped.
let current = null;

function formWith(fields, extra) {
  const body = new FormData();
  for (const [name, value] of [...fields, ...Object.entries(extra)]) body.append(name, value);
  return { body };
}

function take(files) {
  const chosen = files.filter((file) => !CAMERA_FILE.test(file.name));
  if (chosen.length) scans = chosen;
  useCamera(files.find((file) => CAMERA_FILE.test(file.name)) ?? camera);
}

function useCamera(file) {
  camera = file;
  $("camera").hidden = !camera;
  $("camera-name").textContent = camera?.name;
  inspect();
}

async function inspect() {
  if (!scans.length) return;
  const typed = [...new FormData($("reading"))].filter(([, value]) => value);
  const options = Object.entries({ ...(camera && { intrinsics: camera }), ...Object.fromEntries(typed) });
  const fields = [...scans.map((file) => ["scan", file]), ["burst", scans.length > 1], ...options];
  current = fields;
  $("scan-name").textContent = scans.length > 1 ? `a burst of ${scans.length} frames` : scans[0].name;
  $("stage").ariaBusy = true;
  $("enrol").hidden = true;
  showVerdict("", "Looking for a face…");
  const found = await call("POST", "inspect", formWith(fields, { surface: true })).catch((e) => ({ error: e.message }));
  if (current !== fields) return;
  showFindings(found);
  if (found.error) {
    current = null;
    return showVerdict("", "This scan cannot be matched.");
  }
  $("enrol").reset();
  offerEnrolment("");
  await identify();
}

function showFindings({ error, surface, quality, n_faces, unit, unit_inferred }) {
  $("stage").ariaBusy = false;
  $("face").hidden = $("hint").hidden = !surface;
  $("invitation").hidden = Boolean(surface);
  if (surface) viewer.show(surface);
  tell("scan-message", error ?? "", true);
  const figures = quality && {
    Quality: quality.score.toFixed(2),
    Measured: `${Math.round(100 * quality.coverage)}%`,
    Spacing: `${quality.spacing_mm.toFixed(1)} mm`,
    Noise: `${quality.noise_mm.toFixed(2)} mm`,
    Ripple: `${quality.ripple_mm.toFixed(1)} mm`,
    Blur: `${quality.blur_mm.toFixed(1)} mm`,
    Unit: unit_inferred ? `${unit}, inferred` : unit,
  };
  const figure = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  $("quality").replaceChildren(...Object.entries(figures ?? {}).map(figure));
  const crowd = n_faces > 1 ? [`${n_faces} faces in view, this is the nearest`] : [];
  $("advice").replaceChildren(...[...crowd, ...(quality?.advice ?? [])].map((line) => element("li", {}, line)));
}

/** Bring the people, and the verdict on the face on show, up to date with the gallery. */
async function identify() {
  const fields = current;
  try {
    await loadPeople();
    const result = fields && people.length ? await call("POST", "identify", formWith(fields, {})) : null;
    if (!fields || current !== fields) return;
    if (!result?.candidates.length) return showVerdict("", "Nobody is enrolled yet. Give this face a name below.");
    const numbers = `${result.score.toFixed(2)}, and a name needs ${result.threshold.toFixed(2)} (the line).`;
    const heading = REJECTIONS[result.verdict] ?? asVerdict(result.subject);
    const doubt = result.verdict === "undecided" ? `The scan is too poor to tell: ${result.advice.join("; ")}. ` : "";
    showVerdict(heading, `${doubt}The best score is ${numbers}`, result.verdict === "named");
    showCandidates(result, fields);
  } catch (error) {
    if (current === fields) showVerdict("", error.message);
  }
}

/** A name that is blank, or could be taken for a rejection, is said to be a name. As `as_verdict` in names.py. */
function asVerdict(name) {
  const seen = name.replace(/\p{Default_Ignorable_Code_Point}/gu, "").replace(/[\s\u2800\u{1d159}]+/gu, " ").trim();
  return /^$|^(a )?(stranger|undecided)\b/i.test(seen) ? `Enrolled as “${name}”` : name;
}

function showVerdict(name, reason, isNamed = false) {
  $("verdict").textContent = name;
  $("verdict").classList.toggle("named", isNamed);
  $("reason").textContent = reason;
  $("candidates").replaceChildren();
  $("comparison").hidden = true;
}

function showCandidates({ candidates, threshold }, fields) {
  const values = [threshold, ...candidates.map(({ score }) => score)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const position = (value) => `${8 + (90 * (value - low)) / (high - low || 1)}%`;
  for (const { subject, score } of candidates) {
    const track = element("span", { className: score >= threshold ? "track passes" : "track" });
    track.style.setProperty("--score", position(score));
    track.style.setProperty("--threshold", position(threshold));
    const [name, number] = [element("bdi", { className: "name" }, subject), element("span", { className: "score" })];
    number.append(score.toFixed(2));
    const button = element("button", { title: subject }, name, track, number);
    button.onclick = () => showDifference(subject, fields, button);
    $("candidates").append(element("li", {}, button));
  }
  $("candidates").querySelector("button").click();
}

async function showDifference(subject, fields, button) {
  for (const other of $("candidates").querySelectorAll("button")) other.ariaPressed = other === button;
  const pictures = await Promise.all([
    call("GET", "portrait", { query: { subject } }),
    call("POST", "difference", formWith(fields, { subject })),
  ]).catch(() => null);
  if (!button.isConnected || button.ariaPressed !== "true") return;
  $("comparison").hidden = !pictures;
  $("enrolled-name").textContent = `Enrolled: ${subject}`;
  pictures?.forEach((blob, i) => showPicture($(["enrolled", "difference"][i]), blob));
}

function offerEnrolment(message, error = null) {
  $("enrol").hidden = false;
  $("force").hidden = error?.status !== 409;
  tell("enrol-message", message, Boolean(error));
}

async function enrol(event) {
  event.preventDefault();
  const fields = current;
  const form = formWith(fields, { subject: $("subject").value, force: event.submitter === $("force") });
  try {
    const [{ subject, added }] = await call("POST", "enrol", form);
    if (current !== fields) return await loadPeople();
    offerEnrolment(added ? `Enrolled as ${subject}.` : `${subject} already has this scan.`);
    $("subject").focus();
    await identify();
  } catch (error) {
    if (current === fields) offerEnrolment(error.message, error);
  }
}

$("choose").onclick = () => $("files").click();
$("files").onchange = () => {
  take([...$("files").files]);
  $("files").value = "";
};
$("forget-camera").onclick = () => useCamera(null);
$("reading").onchange = inspect;
$("subject").oninput = () => offerEnrolment("");
$("enrol").onsubmit = enrol;
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") take([...event.dataTransfer.files]);
};
showVerdict("", "Choose a scan to see whom it resembles, or to enrol it.");
