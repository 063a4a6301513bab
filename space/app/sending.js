// Runs the forms that change the store: Submit, and an entry's own. They talk to the endpoint
// /form through Gradio's HTTP API. The address alone says which entry, if any, Submit replaces.
(() => {
  const RETRY_MS = 2000;
  let turn = Promise.resolve();
  let filledFrom = ""; // The entry whose text the Submit form was last given, as it was then.
  let typedInPanel = {};

  class Refusal extends Error {}

  async function request(path, options) {
    const response = await fetch(`gradio_api/${path}`, options);
    if ([403, 413, 429].includes(response.status)) throw new Refusal(await response.text());
    if (!response.ok) throw new Error(response.statusText);
    return response;
  }

  async function uploaded(file, form) {
    const most = form.dataset.mebibytes;
    if (file.size > most * 2 ** 20) throw new Refusal(`${file.name} has over ${most} MiB, the limit. Of a starter kit, send only the template.`);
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
    if (answer.refusal) throw Object.assign(new Refusal(answer.refusal), answer);
    return answer;
  }

  function tell(outcome, text, tone = "") {
    const notice = Object.assign(document.createElement("p"), { textContent: text });
    notice.className = `sb-notice ${tone}`;
    outcome.replaceChildren(notice);
  }

  // While it waits the form cannot change, so a preview is always of what the form holds.
  function locked(form, work) {
    const controls = [...form.querySelectorAll("input, select, textarea, button")];
    const disable = (on) => controls.forEach((each) => (each.disabled = on));
    disable(true);
    turn = turn.catch(() => {}).then(() => disable(true)).then(work).finally(() => disable(false));
    return turn;
  }

  function showOptionsOfTrack(form) {
    for (const own of form.querySelectorAll("fieldset")) own.disabled = own.dataset.track !== form.elements.track.value;
  }

  // A refusal stands beside the control that it names. That of a track is shown only with the track.
  function pointOut(form, outcome, { control, track }) {
    if (track && /^(option-|config)/.test(control)) {
      form.elements.track.value = track;
      showOptionsOfTrack(form);
    }
    const named = control && form.querySelector(`[name="${control}"]:enabled`);
    named?.closest("label").after(outcome);
    named?.focus({ preventScroll: true });
    (named ?? outcome).scrollIntoView({ block: "center" });
  }

  // The question waits in the same queue as the confirmation, so the answer is final.
  async function findOut(outcome, send) {
    tell(outcome, "The connection was lost. Once the server answers again, this will say whether the entry was stored.", "sb-warn");
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      try {
        return await send("recheck");
      } catch (error) {
        if (error instanceof Refusal) throw new Refusal(`The server cannot say whether it was stored. ${error.message} Sending it again does no harm.`);
      }
    }
  }

  function showEdited(id) {
    addEventListener("sightbench:address", () => {
      const form = document.getElementById(id);
      if (!form) return;
      form.closest("details").open = true;
      tell(form.querySelector(".sb-outcome"), "Saved.", "sb-good");
    }, { once: true });
    sightbench.show({ keepForm: true });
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
    const outcome = form.appendChild(form.querySelector(".sb-outcome"));
    const { file, ...fields } = Object.fromEntries(new FormData(form));
    if (file) Object.assign(fields, { replaces: form.dataset.replaces ?? "", filled: filledFrom && "yes" });
    const send = async (step) => ask(file?.name ? await uploaded(file, form) : null, { ...fields, action: step });
    const isLost = (error) => action === "confirm" && !(error instanceof Refusal);
    tell(outcome, action === "check" ? "Scoring…" : "Saving…");
    let answer;
    try {
      answer = await locked(form, () => send(action).catch((error) => (isLost(error) ? findOut(outcome, send) : Promise.reject(error))));
    } catch (error) {
      const reason = error instanceof Refusal ? error.message : "The server did not answer. The form is as you left it: try again.";
      tell(outcome, `${{ check: "Not submitted. ", confirm: "" }[action] ?? "Not changed. "}${reason}`, "sb-bad");
      return pointOut(form, outcome, error);
    }
    if (action === "edit") return showEdited(form.id);
    if (action === "withdraw") return sightbench.show({ scroll: "top" });
    outcome.innerHTML = answer.html;
    // A preview brings the secret, so that a lost receipt cannot lose it.
    if (answer.secret && form.elements.secret) form.elements.secret.value = answer.secret;
    if (action === "confirm" && fields.replaces && !outcome.querySelector("button")) {
      // It is done, so neither Back nor a reload may offer it again.
      if (sightbench.fields().replaces === fields.replaces) sightbench.setAddress({ tab: "submit" }, true);
      setReplaced(form, "");
    }
    outcome.scrollIntoView({ block: "start" });
  });

  document.addEventListener("input", (event) => {
    const form = event.target.closest("#submit-form");
    if (!form) return;
    if (!form.querySelector(".sb-secret") || event.target.name === "file") form.querySelector(".sb-outcome").replaceChildren();
    showOptionsOfTrack(form);
  });

  // What was typed in an entry's panel, its secret above all, goes along to the Submit form.
  document.addEventListener("click", (event) => {
    const panel = event.target.closest('a[href*="replaces="]')?.closest("form");
    const typed = [...(panel?.elements ?? [])].filter((each) => each.name && each.value !== each.defaultValue);
    if (panel) typedInPanel = Object.fromEntries(typed.map((each) => [each.name, each.value]));
  }, true);

  function setReplaced(form, digest, text = "") {
    form.dataset.replaces = digest;
    form.querySelector("#replacing").hidden = !digest;
    form.querySelector("#replacing bdi").textContent = text;
    if (!digest) filledFrom = "";
  }

  async function startFromEntry(form, replaces) {
    setReplaced(form, replaces, "Loading the entry to replace…");
    try {
      const { about, values } = await ask(null, { action: "open", replaces });
      setReplaced(form, replaces, `Your file will replace ${about}.`);
      // Coming back to an entry that has not changed keeps what was typed since.
      const stored = JSON.stringify([replaces, values]);
      if (stored !== filledFrom) form.elements.file.value = "";
      const texts = { ...(stored === filledFrom ? {} : values), ...typedInPanel };
      for (const [name, text] of Object.entries(texts)) if (form.elements[name]) form.elements[name].value = text;
      [filledFrom, typedInPanel] = [stored, {}];
    } catch (error) {
      filledFrom = "";
      setReplaced(form, replaces, error instanceof Refusal ? error.message : "The entry to replace did not arrive. Reload the page to try again.");
    }
    form.scrollIntoView();
  }

  sightbench.followAddress = () => {
    const form = document.getElementById("submit-form"), { tab, replaces = "" } = sightbench.fields();
    if (!form || tab !== "submit" || !(replaces || form.dataset.replaces)) return;
    locked(form, () => {
      if (replaces || form.querySelector("[value=confirm]")) form.querySelector(".sb-outcome").replaceChildren();
      return replaces ? startFromEntry(form, replaces) : setReplaced(form, "");
    });
  };
  addEventListener("sightbench:address", sightbench.followAddress);
})();
