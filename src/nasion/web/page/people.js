// The people enrolled: listing, finding and removing them.

const PEOPLE_A_PAGE = 100;
// Letters whose stroke or ligature is not an accent to Unicode.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", ς: "σ" };
const alphabet = new Intl.Collator(undefined, { numeric: true });
const [listing, opening] = [new Latest(), new Latest()];
let people = [];
let matching = [];
// The person whose scans are on show, or null.
let opened = null;

function folded(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\p{Mn}\p{Default_Ignorable_Code_Point}]/gu, "");
  return bare.replace(/[^ -~]/gu, (letter) => PLAIN_LETTERS[letter] ?? letter).trim();
}

async function loadPeople() {
  const isWanted = listing.start();
  tell("people-message", "");
  try {
    const listed = await call("GET", "subjects");
    if (!isWanted()) return;
    people = listed.map((person) => ({ ...person, plain: folded(person.subject) }));
    people.sort((one, other) => alphabet.compare(one.subject, other.subject));
    showPeople(Math.max(PEOPLE_A_PAGE, $("people").childElementCount));
    if (opened === null) return;
    if (people.some(({ subject }) => subject === opened)) await listScans();
    else $("person").close();
  } catch (error) {
    if (isWanted()) tell("people-message", error.message, true);
  }
}

function showPeople(count) {
  const sought = folded($("filter").value);
  matching = people.filter(({ plain }) => plain.includes(sought));
  for (const image of $("people").querySelectorAll("img")) inSight.unobserve(image);
  $("people").replaceChildren();
  showMore(count);
}

function showMore(count) {
  const start = $("people").childElementCount;
  $("people").append(...matching.slice(start, start + count).map(personItem));
  const [shown, all] = [$("people").childElementCount, counted(people.length, "person", "people")];
  $("count").textContent = shown < people.length ? `${shown} of ${all}` : all;
  $("more").hidden = shown === matching.length;
}

function personItem({ subject, n_scans, n_unusable }) {
  const scans = counted(n_scans, "scan") + (n_unusable ? `, ${n_unusable} unusable` : "");
  const labels = [nameOf(subject, "name"), element("span", { className: "soft" }, scans)];
  return element("li", {}, element("button", { onclick: () => openPerson(subject) }, portrait({ subject }), ...labels));
}

// Portraits are fetched as they come into sight, and one at a time, so that a scan never waits behind them.
let lastPortrait = Promise.resolve();
const inSight = new IntersectionObserver((entries) => {
  for (const { target: image } of entries.filter((entry) => entry.isIntersecting)) {
    inSight.unobserve(image);
    const load = async () => image.isConnected && showPicture(image, await call("GET", "portrait", image.request));
    lastPortrait = lastPortrait.then(load).catch(() => {});
  }
});

function portrait(query) {
  const image = element("img", { alt: "", className: "portrait", request: { query } });
  inSight.observe(image);
  return image;
}

function openPerson(subject) {
  opened = subject;
  tell("person-name", [nameOf(subject)]);
  $("scans").replaceChildren();
  $("person").showModal();
  listScans();
}

async function listScans() {
  const isWanted = opening.start();
  tell("person-message", "");
  try {
    const scans = await call("GET", "scans", { query: { subject: opened } });
    if (isWanted()) $("scans").replaceChildren(...scans.map(scanItem));
  } catch (error) {
    if (isWanted()) tell("person-message", error.message, true);
  }
}

function scanItem({ subject, scan, scan_id, enrolled_at, usable }) {
  const when = `enrolled ${new Date(enrolled_at).toLocaleString()}${usable ? "" : ", unusable"}`;
  const file = nameOf(scan.split(/[\\/]/).slice(-2).join("/"));
  const labels = element("span", { className: "grow", title: scan }, file, element("span", { className: "soft" }, when));
  const onclick = () => remove({ subject, scan_id }, `Erase the scan ${scan} of ${subject}?`);
  const button = element("button", { className: "danger", ariaLabel: `Remove ${scan}`, onclick }, "Remove");
  return element("li", { className: "row" }, portrait({ subject, scan_id }), labels, button);
}

async function remove(query, question) {
  if (!confirm(`${question} This cannot be undone.`)) return;
  const isStillOpen = () => opened === query.subject;
  try {
    const gone = await call("DELETE", "subjects", { query });
    if (isStillOpen()) {
      $("person").close();
      $("filter").focus();
    }
    await catchUp();
    tell("people-message", [`Erased ${counted(gone.length, "scan")} of `, nameOf(query.subject), "."]);
  } catch (error) {
    tell(isStillOpen() ? "person-message" : "people-message", error.message, true);
  }
}

$("filter").oninput = () => showPeople(PEOPLE_A_PAGE);
$("more").onclick = () => {
  const last = $("people").lastElementChild;
  showMore(PEOPLE_A_PAGE);
  last.nextElementSibling.querySelector("button").focus();
};
$("remove").onclick = () => remove({ subject: opened }, `Erase ${opened} and all their scans?`);
$("close").onclick = () => $("person").close();
// The event comes late, perhaps after the next person has been opened.
$("person").onclose = () => $("person").open || (opened = null);
changes.addEventListener("change", loadPeople);
