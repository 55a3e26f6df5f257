// Dropped files and the settings that they are read with. Whatever applies is listed outside the folding panel.

// The service tells a scan from a texture or from intrinsics by this much of its start.
const SAMPLE_BYTES = 4_000_000;
// What an intrinsics file says, or could be contradicted by.
const CAMERA_SETTINGS = ["intrinsics", "depth_unit", "units", "scale"];
const settings = $("reading").elements;
let [scans, buffers, camera] = [[], [], null];
let lastDrop = Promise.resolve();

/** Drops are sorted in their order, so that a camera's file is not lost to an image that follows at once. */
function take(files) {
  if (!files.length) return;
  const isLast = putDown(files.length > 1 ? counted(files.length, "file") : files[0].name);
  const fields = files.map((file) => ["file", new File([file.slice(0, SAMPLE_BYTES)], file.name)]);
  lastDrop = lastDrop.then(async () => {
    try {
      keep(files, await call("POST", "roles", { fields }));
      if (!isLast()) return;
      if (scans.length) return read();
      showFindings({});
      withholdVerdict("Now choose a depth image from this camera.");
    } catch (error) {
      forgetFiles();
      if (isLast()) showFindings({ error: error.message });
    }
  });
}

function keep(files, roles) {
  const having = (role) => files.filter((_, i) => roles[i] === role);
  const [newScans, [newCamera], others] = ["scan", "intrinsics", "other"].map(having);
  if (!newScans.length && !newCamera) throw new Error("There is no scan here. Drop a mesh, a cloud or a depth image.");
  if (newScans.length) {
    [scans, buffers] = [newScans, having("buffer")];
    clear("nose");
  }
  if (newCamera) {
    camera = newCamera;
    clear(...(newScans.length ? CAMERA_SETTINGS : ["intrinsics"]));
  }
  tell("left-out", others.length ? `Not used: ${others.map((file) => file.name).join(", ")}` : "");
  showSettings();
}

function forgetFiles() {
  [scans, buffers] = [[], []];
  tell("left-out", "");
}

function clear(...names) {
  for (const name of names) settings[name][settings[name].type === "checkbox" ? "checked" : "value"] = "";
}

const typedSettings = () => [...new FormData($("reading"))].filter(([, value]) => value.trim());

function read() {
  if (settings.intrinsics.value.trim()) camera = null; // A file that came later would have cleared them.
  showSettings();
  if (!scans.length) return;
  const files = [...scans.map((file) => ["scan", file]), ...buffers.map((file) => ["buffer", file])];
  if (camera) files.push(["intrinsics", camera]);
  const fields = [...files, ["burst", scans.length > 1], ...typedSettings()];
  takeUp(scans.length > 1 ? `a burst of ${scans.length} frames` : scans[0].name, fields);
}

function showSettings() {
  const items = typedSettings().map(([name, value]) => {
    const { type, dataset } = settings[name];
    return settingItem(type === "checkbox" ? dataset.title : `${dataset.title}: ${value}`, () => clear(name));
  });
  if (camera) items.unshift(settingItem(`Intrinsics: ${camera.name}`, () => (camera = null)));
  $("active").replaceChildren(...items);
  $("in-use").hidden = !items.length;
}

function settingItem(text, forget) {
  const onclick = () => {
    forget();
    read();
    $("settings").querySelector("summary").focus();
  };
  const button = element("button", { className: "quiet", ariaLabel: `Clear ${text}`, onclick }, "Clear");
  return element("li", { className: "row" }, element("span", {}, text), button);
}

$("choose").onclick = () => $("files").click();
$("files").onchange = () => {
  take([...$("files").files]);
  $("files").value = "";
};
$("reading").onchange = ({ target: { name, value } }) => {
  // Of two settings that say the same thing, the later one stands.
  if (value && name === "units") clear("scale");
  if (value && name === "scale") clear("units");
  read();
};
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") take([...event.dataTransfer.files]);
};
