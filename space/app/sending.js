// Runs the forms that change the store: Submit, and an entry's own. They talk to the endpoint
// /form through Gradio's HTTP API.
(() => {
  const RETRY_MS = 2000;

  class Refusal extends Error {}

  async function request(path, options) {
    const response = await fetch(`gradio_api/${path}`, options);
    if ([403, 413, 429].includes(response.status)) throw new Refusal(await response.text());
    if (!response.ok) throw new Error(response.statusText);
    return response;
  }

  async function uploaded(file, form) {
    const most = form.dataset.mebibytes;
    if (file.size > most * 2 ** 20) throw new Refusal(`${file.name} has over ${most} MiB, the limit.`);
    // A browser will not read a file that was saved again after it was chosen.
    const content = await file.arrayBuffer().catch(() => {
      form.elements.file.value = "";
      throw new Refusal(`${file.name} has changed since you chose it. Choose it again.`);
    });
    const body = new FormData();
    body.append("files", new Blob([content]), file.name);
    const [path] = await (await request("upload", { method: "POST", body })).json();
    return { path, meta: { _type: "gradio.FileData" } };
  }

  async function ask(file, fields) {
    const body = JSON.stringify({ data: [file, fields] });
    const headers = { "Content-Type": "application/json" };
    const call = await (await request("call/form", { method: "POST", headers, body })).json();
    const events = await (await request(`call/form/${call.event_id}`)).text();
    const [answer] = JSON.parse(events.match(/^event: complete\ndata: ([^\n]*)/m)[1]);
    if (answer.refusal) throw new Refusal(answer.refusal);
    return answer;
  }

  function tell(outcome, text, tone = "", button = null) {
    const notice = Object.assign(document.createElement("p"), { textContent: text });
    notice.className = `sb-notice ${tone}`;
    outcome.replaceChildren(notice, ...(button ? [button] : []));
  }

  // The question waits in the same queue as the confirmation, so the answer is final.
  async function findOut(outcome, fields, confirm) {
    tell(outcome, "The connection was lost. Once the server answers again, this will say whether the entry was stored.", "sb-warn");
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      const question = { ...fields, action: "find", entry: confirm.dataset.digest };
      const answer = await ask(null, question).catch((error) => (error instanceof Refusal ? error : null));
      if (answer instanceof Refusal) return tell(outcome, `The server cannot say whether it was stored. ${answer.message} Confirming again does no harm.`, "sb-warn", confirm);
      if (answer?.html) return void (outcome.innerHTML = answer.html);
      if (answer) return tell(outcome, "The entry was not stored. The form is as you left it: confirm again.", "sb-warn", confirm);
    }
  }

  document.addEventListener("submit", async (event) => {
    const form = event.target.closest("form.sb-send");
    if (!form) return;
    event.preventDefault();
    const button = event.submitter, action = button.value;
    if (action === "withdraw" && !button.dataset.sure) {
      button.dataset.sure = "yes";
      button.textContent = "Yes, take it off the boards";
      return;
    }
    const outcome = form.querySelector(".sb-outcome");
    const { file, ...fields } = { ...Object.fromEntries(new FormData(form)), action };
    const again = action === "confirm" ? button : null;
    tell(outcome, action === "check" ? "Scoring…" : "Saving…");
    // While it waits the form cannot change, so a preview is always of what the form holds.
    const controls = [...form.querySelectorAll("input, select, textarea, button")];
    controls.forEach((each) => (each.disabled = true));
    try {
      const answer = await ask(file?.name ? await uploaded(file, form) : null, fields);
      if (answer.html) outcome.innerHTML = answer.html;
      // A preview brings the secret, so that a lost receipt cannot lose it.
      if (answer.secret && form.elements.secret) form.elements.secret.value = answer.secret;
      if (action === "edit") tell(outcome, "Saved.", "sb-good");
      if (!answer.html) sightbench.show();
    } catch (error) {
      if (error instanceof Refusal) tell(outcome, `${file ? "Not submitted" : "Not changed"}. ${error.message}`, "sb-bad", again);
      else if (again) await findOut(outcome, fields, again);
      else tell(outcome, "The server did not answer. The form is as you left it: try again.", "sb-bad");
    }
    controls.forEach((each) => (each.disabled = false));
    if (action === "confirm" && !outcome.contains(button)) form.elements.replaces.value = "";
    outcome.scrollIntoView({ block: "nearest" });
  });

  document.addEventListener("input", (event) => {
    const form = event.target.closest("#submit-form");
    if (!form) return;
    if (!form.querySelector(".sb-secret") || event.target.name === "file") form.querySelector(".sb-outcome").replaceChildren();
    for (const own of form.querySelectorAll("fieldset")) own.disabled = own.dataset.track !== form.elements.track.value;
  });

  sightbench.fillSubmitForm = () => {
    const field = document.querySelector("#submit-form [name=replaces]");
    if (!field || !sightbench.fields().replaces) return;
    field.value = sightbench.fields().replaces;
    field.form.querySelector(".sb-outcome").replaceChildren();
  };
  addEventListener("sightbench:address", sightbench.fillSubmitForm);
})();
