// The people enrolled: listing, finding and removing them.

const MAX_SHOWN = 24;
let people = [];

async function loadPeople() {
  const listed = await call("GET", "subjects");
  if (people.length && JSON.stringify(listed) === JSON.stringify(people)) return;
  people = listed;
  showPeople();
}

async function showPeople() {
  const folded = (text) => text.normalize().toLowerCase().trim();
  const matching = people.filter(({ subject }) => folded(subject).includes(folded($("filter").value)));
  const shown = matching.slice(0, MAX_SHOWN).map((person) => ({ ...person, image: element("img", { alt: "" }) }));
  const all = counted(people.length, "person", "people");
  $("count").textContent = shown.length < people.length ? `${shown.length} of ${all}` : all;
  $("people").replaceChildren(...shown.map(personItem));
  // One at a time, so that a scan never waits behind the pictures.
  for (const { subject, image } of shown) {
    if (!image.isConnected) return;
    await call("GET", "portrait", { query: { subject } }).then((blob) => showPicture(image, blob), () => {});
  }
}

function personItem({ subject, n_scans, n_unusable, image }) {
  const scans = counted(n_scans, "scan") + (n_unusable ? `, ${n_unusable} unusable` : "");
  const labels = [element("bdi", { className: "name" }, subject), element("span", { className: "soft" }, scans)];
  return element("li", {}, element("button", { title: subject, onclick: () => openPerson(subject) }, image, ...labels));
}

async function openPerson(subject) {
  $("person-name").textContent = subject;
  $("scans").replaceChildren();
  $("remove").onclick = () => remove({ subject }, `Erase ${subject} and all their scans?`);
  tell("person-message", "");
  $("person").showModal();
  await call("GET", "scans", { query: { subject } }).then(
    (scans) => $("scans").replaceChildren(...scans.map(scanItem)),
    (error) => tell("person-message", error.message, true),
  );
}

function scanItem({ subject, scan, scan_id, enrolled_at }) {
  const when = element("span", { className: "soft" }, `enrolled ${new Date(enrolled_at).toLocaleString()}`);
  const onclick = () => remove({ subject, scan_id }, `Erase the scan ${scan} of ${subject}?`);
  const button = element("button", { className: "danger", ariaLabel: `Remove ${scan}`, onclick }, "Remove");
  return element("li", { className: "row" }, element("span", { className: "grow" }, scan, when), button);
}

async function remove(query, question) {
  if (!confirm(`${question} This cannot be undone.`)) return;
  try {
    const gone = await call("DELETE", "subjects", { query });
    $("person").close();
    $("filter").focus();
    tell("people-message", `Erased ${counted(gone.length, "scan")}.`);
    await identify();
  } catch (error) {
    tell("person-message", error.message, true);
  }
}

$("filter").oninput = showPeople;
$("close").onclick = () => $("person").close();
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  loadPeople().then(() => $("choose").focus(), () => tell("unlock-message", "That token was not accepted.", true));
};
// The command line may have changed the gallery while the page was out of sight.
window.onfocus = () => loadPeople().catch((error) => error.status === 401 || tell("people-message", error.message, true));
window.onfocus();
