// The token, calls to the API, and making elements. Text from people or files is only ever set as text.

const $ = (id) => document.getElementById(id);

// Kept for this tab alone, and out of the address bar. A cookie would also go to every other port on this machine.
const linked = new URLSearchParams(location.search).get("token");
if (linked) sessionStorage.setItem("token", linked);
history.replaceState(null, "", "/");

/** Returns JSON or a picture, or throws an Error with the service's message and the `status`. */
async function call(method, path, { query = {}, body } = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token") ?? ""}` };
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, { method, headers, body }).catch(() => {
    throw new Error("The service did not answer. Check that it is running and that the file is still there.");
  });
  $("unlock").hidden = response.status !== 401;
  $("main").hidden = response.status === 401;
  if (response.ok) return response.headers.get("Content-Type") === "image/png" ? response.blob() : response.json();
  const { error } = await response.json().catch(() => ({ error: `The service failed (${response.status}).` }));
  throw Object.assign(new Error(error), { status: response.status });
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function tell(id, text, isError = false) {
  $(id).textContent = text;
  $(id).classList.toggle("error", isError);
}

function showPicture(image, blob) {
  image.onload = () => URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
}

const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
