// Enrolling the scan in hand. Overruling a refusal takes a dialog that says what it risks, and a tick in it.

const twoNames = (name) => [
  "One face would be enrolled under two names. The person in this scan could then pass as ",
  name(),
  ", and the real ",
  name(),
  " could be called a stranger.",
];
const RISKS = {
  "same-scan": twoNames,
  "someone-else": twoNames,
  unlike: (name) => ["If this scan shows someone else, they will pass as ", name(), " from now on."],
  "poor-scan": (name) => [
    name(),
    " may not be recognised from so poor a scan. Nor will it be checked against the people who are enrolled.",
  ],
};
const enrolling = new Latest();
let isEnrolling = false;

/** Take down what was said of an enrolment, with its offer to force it. */
function resetEnrolment() {
  tell("enrol-message", "");
  $("force").hidden = true;
  $("risk").close();
}

async function enrol(subject, force) {
  if (isEnrolling) return;
  isEnrolling = true;
  const isWanted = enrolling.start();
  resetEnrolment();
  const fields = [...inHand, ["subject", subject], ["force", force]];
  const [outcome] = await call("POST", "enrol", { fields }).catch((error) => [error]);
  await catchUp();
  isEnrolling = false;
  if (outcome instanceof Error) {
    // A refusal must be heard even if the scan or the name has changed meanwhile, but then it cannot be overruled.
    tell("enrol-message", outcome.message, true);
    $("force").hidden = !(outcome.code in RISKS && isWanted());
    $("force").onclick = () => askToForce(subject, outcome);
  } else if (isWanted()) {
    const name = nameOf(outcome.subject);
    tell("enrol-message", outcome.added ? ["Enrolled as ", name, "."] : [name, " already has this scan."]);
  }
}

function askToForce(subject, { code, message }) {
  tell("risk-title", ["Enrol this scan as ", nameOf(subject), " anyway?"]);
  tell("risk-cause", message);
  tell("risk-text", RISKS[code](() => nameOf(subject)));
  $("risk-form").reset();
  $("risk-form").onsubmit = () => {
    enrol(subject, true);
    $("subject").focus();
  };
  $("risk").showModal();
}

function withdrawEnrolment() {
  enrolling.start();
  resetEnrolment();
}

$("enrol").onsubmit = (event) => {
  event.preventDefault();
  enrol($("subject").value, false);
};
$("submit").onclick = ({ detail: nClicks }) => nClicks < 2;
$("subject").oninput = withdrawEnrolment;
$("risk-cancel").onclick = () => $("risk").close();
changes.addEventListener("change", resetEnrolment);
