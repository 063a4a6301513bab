// What Explore and Try it need beyond links and forms. Each action ends in a new address.
(() => {
  function go(link, more) {
    sightbench.setAddress([...new URLSearchParams(link), ...Object.entries(more)]);
    sightbench.show();
  }

  function sceneOf(picture) {
    const fields = new URLSearchParams(picture.dataset.point);
    return ["track", "subject", "picture"].map((name) => fields.get(name)).join();
  }

  document.addEventListener("click", (event) => {
    const picture = event.target.closest("[data-point]");
    if (!picture) return;
    const { left, top, width, height } = picture.getBoundingClientRect();
    const at = [(event.clientX - left) / width, (event.clientY - top) / height];
    const view = picture.closest(".sb-demo"), scene = sceneOf(picture);
    sightbench.whenLoaded(view, () => {
      const shown = view.querySelector("[data-point]");
      if (shown && sceneOf(shown) === scene) go(shown.dataset.point, { at: at.map((share) => share.toFixed(4)).join() });
    });
  });

  // The second half of a double click on "Next problem" must not answer the problem that follows.
  document.addEventListener("click", (event) => {
    if (event.detail < 2 || !event.target.closest(".sb-demo figure a")) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);

  document.addEventListener("input", ({ target }) => {
    if (target.matches(".sb-sliders input")) target.closest("label").querySelector("output").value = target.value;
  });

  document.addEventListener("change", async ({ target }) => {
    const file = target.matches("[data-picture]") && target.files[0];
    if (!file) return;
    const status = target.closest("label").querySelector("output"), most = target.dataset.mebibytes;
    const body = new FormData();
    body.append("files", file, "picture");
    status.value = "";
    try {
      if (file.size > most * 2 ** 20) throw new Error(`It has over ${most} MiB, the limit.`);
      const response = await fetch("gradio_api/upload", { method: "POST", body });
      if (!response.ok) throw new Error(await response.text());
      const [path] = await response.json();
      go(target.dataset.picture, { picture: path.split(/[\\/]/).at(-2) });
    } catch (error) {
      status.value = `${file.name} was not uploaded. ${error.message}`;
    }
    target.value = "";
  });

  // Gradio patches the elements in place, which does not restart an animation.
  addEventListener("sightbench:address", () => {
    document.querySelectorAll(".sb-demo .step").forEach((step) => step.replaceWith(step.cloneNode(true)));
  });
})();
