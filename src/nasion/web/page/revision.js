// Keeping up with the gallery, which the command line or another tab may change at any time.
//
// Whatever shows something about the gallery listens to `changes`: for "change", and for "lost" when the service
// cannot say. So no verdict, picture or message outlives the gallery that it was true of.

const POLL_MS = 1500;
const changes = new EventTarget();
// The service's last `status`, or null if it did not give one.
let service = null;
let lastCheck = Promise.resolve();

/** Resolves once every change made before the call has been announced. Checks queue, so none overtakes another. */
function catchUp() {
  lastCheck = lastCheck.then(check);
  return lastCheck;
}

async function check() {
  const before = service;
  try {
    service = await call("GET", "status");
    tell("connection", "");
    if (!before || service.revision !== before.revision) changes.dispatchEvent(new Event("change"));
  } catch (error) {
    service = null;
    tell("connection", error.status === 401 ? "" : error.message, true);
    if (before) changes.dispatchEvent(new Event("lost"));
  }
}

async function poll() {
  await catchUp();
  for (;;) {
    await pause(POLL_MS);
    if (!document.hidden && $("unlock").hidden) await catchUp();
  }
}

$("unlock").onsubmit = async (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  $("unlock").reset();
  await catchUp();
  tell("unlock-message", service || $("connection").textContent ? "" : "That token was not accepted.", true);
  $("choose").focus();
};
window.onfocus = document.onvisibilitychange = catchUp;
poll();
