// The scan in hand: finding its face, and showing that with its quality.

const viewer = new Viewer($("face"));
const inspecting = new Latest();

/** Put down the scan in hand and all that was said of it. Returns a function that is true until the next one. */
function putDown(title) {
  inHand = null;
  tell("scan-name", title);
  showFindings({});
  withholdVerdict("Looking for a face…");
  withdrawEnrolment();
  $("enrol").hidden = $("invitation").hidden = true;
  $("stage").ariaBusy = true;
  return inspecting.start();
}

/** Take up the scan that these `fields` of a request give. Resolves to whether it is in hand and can be enrolled. */
async function takeUp(title, fields) {
  const isWanted = putDown(title);
  const found = await call("POST", "inspect", { fields: [...fields, ["surface", true]] }).then(
    (answer) => ({ ...answer, error: answer.error && worded(answer) }),
    ({ message, code }) => ({ error: message, code }),
  );
  if (!isWanted()) return false;
  showFindings(found);
  if (found.error) return false;
  inHand = fields;
  $("enrol").reset();
  $("enrol").hidden = false;
  identify();
  return true;
}

function showFindings({ error, code, surface, quality, n_faces, unit, unit_inferred }) {
  $("stage").ariaBusy = false;
  $("face").hidden = $("hint").hidden = !surface;
  $("invitation").hidden = Boolean(surface);
  if (surface) viewer.show(surface);
  tell("scan-message", error ?? "", true);
  if (error) withholdVerdict("This scan cannot be matched.");
  if (REMEDIES[code]?.field) $("settings").open = true;
  for (const field of $("reading").elements) field.classList.toggle("wanted", field.name === REMEDIES[code]?.field);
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
