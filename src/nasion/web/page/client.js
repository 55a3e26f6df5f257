// The token, calls to the API, and making elements. Text from people or files is only ever set as text.

const $ = (id) => document.getElementById(id);

// Kept for this tab alone, and out of the address bar. A cookie would also go to every other port on this machine.
const linked = new URLSearchParams(location.search).get("token");
if (linked) sessionStorage.setItem("token", linked);
history.replaceState(null, "", "/");

/** Returns JSON or a picture, or throws an Error with the page's wording, the `status` and the `code`. */
async function call(method, path, { query = {}, fields } = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token") ?? ""}` };
  const body = fields && new FormData();
  for (const [name, value] of fields ?? []) body.append(name, value);
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, { method, headers, body }).catch(() => {
    const orFile = fields ? ", and choose the file again if it has changed" : "";
    throw new Error(`The service did not answer. Check that it is running${orFile}.`);
  });
  $("unlock").hidden = response.status !== 401;
  $("main").hidden = response.status === 401;
  if (response.ok) return response.headers.get("Content-Type") === "image/png" ? response.blob() : response.json();
  const refusal = await response.json().catch(() => ({ error: `The service failed (${response.status}).` }));
  throw Object.assign(new Error(worded(refusal)), { status: response.status, code: refusal.code });
}

/** Tells an answer that has come too late. `start` returns a function, which is true until the next `start`. */
class Latest {
  #count = 0;

  start() {
    const mine = ++this.#count;
    return () => mine === this.#count;
  }
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Show text, or a list of text and elements. The same text is left alone, or a screen reader would repeat it. */
function tell(id, content, isError = false) {
  if (content !== $(id).textContent) $(id).replaceChildren(...[content].flat());
  $(id).classList.toggle("error", isError);
}

function showPicture(image, blob) {
  const url = URL.createObjectURL(blob);
  image.onload = () => URL.revokeObjectURL(url);
  image.src = url;
}

/** A name, set apart so that one written from right to left does not reorder the words around it. */
const nameOf = (subject, className = "") => element("bdi", { className }, subject);
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
