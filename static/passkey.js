// Fills a form's `credential` field from the browser's authenticator. The form stays hidden where there is none.

/** @param {HTMLFormElement} form */
async function ask(form) {
  const options = JSON.parse(form.dataset.options ?? "");
  const credential = await (options.user
    ? navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options) })
    : navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(options) }));
  form.credential.value = JSON.stringify(credential);
  form.submit();
}

const form = document.querySelector("form[data-options]");
if (form instanceof HTMLFormElement && "parseRequestOptionsFromJSON" in (window.PublicKeyCredential ?? {})) {
  form.hidden = false;
  document.querySelector("#no-passkeys")?.remove();
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    ask(form).catch(() => form.querySelector("[role=alert]")?.removeAttribute("hidden"));
  });
}
