// Who the scan in hand is: the verdict, the scores behind it, and where the faces differ.

const REJECTIONS = { stranger: "A stranger", undecided: "Undecided" };
const [identifying, comparing] = [new Latest(), new Latest()];
// The fields of a request that give the face on show, or null if there is none that can be matched.
let inHand = null;

/** Bring the verdict up to date with the scan in hand and the gallery. */
async function identify() {
  if (!inHand) return;
  if (!service) return withholdVerdict("There is no verdict while the service does not answer.");
  const isWanted = withholdVerdict("Comparing…");
  try {
    const result = service.revision && (await call("POST", "identify", { fields: inHand }));
    if (!isWanted()) return;
    if (result?.candidates.length) showVerdict(result);
    else withholdVerdict("Nobody is enrolled yet. Give this face a name below.");
  } catch (error) {
    if (isWanted()) withholdVerdict(error.message);
  }
}

/** Take down the verdict, and any that is on its way. Returns a function that is true until this is done again. */
function withholdVerdict(reason) {
  tell("verdict", "");
  tell("reason", reason);
  $("verdict").className = "";
  $("candidates").replaceChildren();
  $("scores").hidden = $("comparison").hidden = true;
  comparing.start();
  return identifying.start();
}

/** A name that is blank, or could be taken for a rejection, is said to be a name. As `as_verdict` in names.py. */
function heading({ verdict, subject }) {
  if (verdict !== "named") return [REJECTIONS[verdict]];
  const seen = subject.replace(/\p{Default_Ignorable_Code_Point}/gu, "").replace(/[\s\u2800\u{1d159}]+/gu, " ").trim();
  return /^$|^(a )?(stranger|undecided)\b/i.test(seen) ? ["Enrolled as “", nameOf(subject), "”"] : [nameOf(subject)];
}

function showVerdict(result) {
  const { verdict, score, threshold, candidates, advice } = result;
  const why = {
    named: "",
    stranger: "Nobody enrolled has this face. ",
    undecided: `The scan is too poor to tell: ${advice.join("; ")}. `,
  };
  tell("verdict", heading(result));
  tell("reason", `${why[verdict]}The best score is ${score.toFixed(2)}, and a name needs ${threshold.toFixed(2)}.`);
  $("verdict").className = verdict;
  const values = [threshold, ...candidates.map((candidate) => candidate.score)];
  const range = [Math.min(...values), Math.max(...values)];
  $("candidates").replaceChildren(...candidates.map((candidate) => candidateItem(candidate, threshold, range)));
  // Someone is always nearest. Unless they match, showing them would put an innocent person forward.
  const isNamed = verdict === "named";
  tell("scores-title", isNamed ? "Scores against the threshold" : "The nearest scores, of which none is a match");
  Object.assign($("scores"), { hidden: false, open: isNamed });
  if (isNamed) $("candidates").querySelector("button").click();
}

/** A score as a bar, with a line at the threshold, on a scale from `low` to `high`. */
function scoreBar(score, threshold, [low, high]) {
  const position = (value) => `${8 + 90 * Math.min(1, Math.max(0, (value - low) / (high - low || 1)))}%`;
  const bar = element("span", { className: score >= threshold ? "track passes" : "track" });
  bar.style.setProperty("--score", position(score));
  bar.style.setProperty("--threshold", position(threshold));
  return bar;
}

function candidateItem({ subject, score }, threshold, range) {
  const number = element("span", { className: "score" }, score.toFixed(2));
  const button = element("button", {}, nameOf(subject, "name"), scoreBar(score, threshold, range), number);
  button.onclick = () => showDifference(subject, score >= threshold, button);
  return element("li", {}, button);
}

async function showDifference(subject, isMatch, button) {
  const isWanted = comparing.start();
  for (const other of $("candidates").querySelectorAll("button")) other.ariaPressed = other === button;
  $("comparison").hidden = true;
  const pictures = await Promise.all([
    call("GET", "portrait", { query: { subject } }),
    call("POST", "difference", { fields: [...inHand, ["subject", subject]] }),
  ]).catch(() => null);
  if (!pictures || !isWanted()) return;
  $("comparison").hidden = false;
  tell("enrolled-name", [isMatch ? "Enrolled: " : "Not a match: ", nameOf(subject)]);
  pictures.forEach((blob, i) => showPicture($(["enrolled", "difference"][i]), blob));
}

changes.addEventListener("change", identify);
changes.addEventListener("lost", identify);
withholdVerdict("Choose a scan to see who it is, or to enrol it.");
