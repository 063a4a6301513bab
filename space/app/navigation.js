// Keeps the tab and its content in step with the address, so that every view has a link and the
// browser's Back works. Links and forms change the address without loading the page again.
(() => {
  const TYPING_PAUSE_MS = 150;
  const NO_ANSWER = '<div class="sb"><p class="sb-notice sb-bad">The server did not answer. Reload the page to try again.</p></div>';
  const views = new Map();
  const resumable = new Map(); // The last address of Explore and Try it, by tab and by track.
  let waiting = []; // What was asked of a view that had not arrived yet.
  let latest = 0;
  let typing;
  let slow;
  let typedIn = null;

  const fields = () => Object.fromEntries(new URLSearchParams(location.search));
  const tabButton = (name) => document.getElementById(`tab-${name}-button`);
  const isLoading = (element) => Boolean(element.closest("[aria-busy]"));
  const patched = () => new Promise((resolve) => setTimeout(resolve));

  function currentTab() {
    const { tab, model, entry } = fields();
    return tabButton(tab) ? tab : model || entry ? "models" : "overview";
  }

  function setAddress(query, replace) {
    const next = new URLSearchParams(query);
    if (fields().__theme) next.set("__theme", fields().__theme);
    const same = `?${next}` === location.search;
    history[replace || same ? "replaceState" : "pushState"](null, "", `?${next}`);
  }

  // `scroll` is "top", or selects the element to bring into view.
  async function show({ keepForm = false, scroll = "" } = {}) {
    const request = ++latest;
    if (!keepForm) typedIn = null;
    const name = currentTab(), view = views.get(name);
    const ask = (figures) => view.render({ ...fields(), figures }).catch(() => null);
    if (view) {
      view.element.setAttribute("aria-busy", "true");
      const html = await ask("");
      if (request !== latest) return;
      // Gradio patches the elements in place, and only if the text differs from the last.
      view.props.value = `${typeof html === "string" ? html : NO_ANSWER}<!-- ${request} -->`;
    }
    if (tabButton(name)?.getAttribute("aria-selected") === "false") tabButton(name).click();
    await patched();
    if (request !== latest) return;
    view?.element.removeAttribute("aria-busy");
    if (!keepForm) view?.element.querySelectorAll("form").forEach((form) => form.reset());
    const track = view?.element.querySelector("[data-resume][aria-current]");
    if (track) resumable.set(name, location.search).set(track.search, location.search);
    dispatchEvent(new CustomEvent("sightbench:address", { detail: fields() }));
    if (scroll === "top") {
      scrollTo(0, 0);
      tabButton(name)?.focus({ preventScroll: true });
    } else if (scroll) {
      view.element.querySelector(scroll)?.scrollIntoView();
    }
    while (waiting.length && request === latest) waiting.shift()();
    if (!view?.element.querySelector(".sb-soon")) return;
    await slow; // One slow request at a time, however quickly the address changes.
    if (request !== latest) return;
    const html = await (slow = ask("on"));
    if (request === latest) fillSlowParts(view.element, html);
  }

  // The rest of the view stays as the visitor has it, with its open panels and typed text.
  function fillSlowParts(element, html) {
    const parts = new DOMParser().parseFromString(html ?? "", "text/html").querySelectorAll("[data-slow]");
    element.querySelectorAll("[data-slow]").forEach((part, place) => {
      if (parts[place]) part.innerHTML = parts[place].innerHTML;
    });
    for (const note of element.querySelectorAll(".sb-soon")) note.textContent = "This did not arrive. Reload the page to try again.";
  }

  function go(query, options) {
    setAddress(query);
    show(options);
  }

  // While a view loads, the old one is still there. The action then waits for the new one.
  function whenLoaded(element, action) {
    if (isLoading(element)) waiting.push(action);
    else action();
  }

  async function copy(link) {
    try {
      await navigator.clipboard.writeText(link.href);
      link.textContent = "Link copied";
    } catch {
      setAddress(link.search, true);
      link.textContent = "Copy it from the address bar";
    }
  }

  // Next, Previous and Copy link are about the view that is on its way, if there is one.
  function onCurrent(link, action) {
    const view = link.closest("[aria-busy]"), { repeat } = link.dataset;
    whenLoaded(link, () => {
      const own = view ? view.querySelector(repeat ? `[data-repeat="${repeat}"]` : "[data-copy]") : link;
      if (own) action(own);
    });
  }

  document.addEventListener("click", (event) => {
    const tab = event.target.closest("[role=tab]")?.id.match(/^tab-(.+)-button$/)?.[1];
    if (tab && (event.isTrusted || tab !== currentTab())) {
      waiting = [];
      // A view may offer an address for another tab, as a board does for Compare.
      const offered = views.get(currentTab())?.element.querySelector(`[data-opens="${tab}"]`);
      go(offered?.search ?? resumable.get(tab) ?? { tab });
    }
    const link = event.target.closest('a[href^="?"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if ("copy" in link.dataset) return onCurrent(link, copy);
    if ("repeat" in link.dataset) return onCurrent(link, (own) => go(own.search, { scroll: own.dataset.stay }));
    // Such a link would undo the change that is loading, or answer a problem that was not seen.
    if ("stay" in link.dataset && isLoading(link) && !link.closest("nav")) return;
    waiting = [];
    const resumed = "resume" in link.dataset && resumable.get(link.search);
    go(resumed || link.search, { scroll: link.dataset.stay ?? "top" });
  });

  document.addEventListener("input", ({ target }) => {
    const { form, type, name } = target;
    if (!form?.matches(".sb-controls")) return;
    // The fields of a view that is being replaced are out of date, but for the one that changed.
    const typed = new FormData(form), next = new URLSearchParams(isLoading(form) ? location.search : typed);
    const earlier = "adds" in target.dataset ? (fields()[name] ?? "").split(",") : [];
    next.set(name, [...earlier, typed.get(name)].filter(Boolean).join());
    for (const other of ["p", ...(target.dataset.clears?.split(" ") ?? [])]) next.delete(other);
    latest++; // An answer that is on its way would overwrite what has been typed since.
    waiting = [];
    views.get(currentTab()).element.setAttribute("aria-busy", "true");
    // Back undoes each choice, and a run of typing as one.
    setAddress([...next].filter(([, value]) => value), typedIn === target);
    typedIn = ["search", "text", "number", "range"].includes(type) ? target : null;
    clearTimeout(typing);
    typing = setTimeout(() => show({ keepForm: Boolean(typedIn) }), typedIn ? TYPING_PAUSE_MS : 0);
  });

  document.addEventListener("submit", (event) => {
    if (event.target.matches("form.sb-controls")) event.preventDefault();
  });

  addEventListener("popstate", () => {
    waiting = [];
    show();
  });

  let starting;
  function addView(name, element, props, render) {
    views.set(name, { element, props, render });
    // Gradio may put the placeholder back just after it first opens a tab, over a quick answer.
    new MutationObserver(() => {
      if (name === currentTab() && element.querySelector("[data-placeholder]")) show();
    }).observe(element, { childList: true, characterData: true, subtree: true });
    clearTimeout(starting);
    starting = setTimeout(show);
  }

  window.sightbench = { addView, fields, setAddress, show, whenLoaded };
})();
