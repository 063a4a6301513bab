// Keeps the tab and its content in step with the address, so that every view has a link and the
// browser's Back works. Links and forms change the address without loading the page again.
(() => {
  const TYPING_PAUSE_MS = 150;
  const views = new Map();
  let latest = 0;
  let typing;
  let slow;
  let typedIn = null;

  const fields = () => Object.fromEntries(new URLSearchParams(location.search));
  const tabButton = (name) => document.getElementById(`tab-${name}-button`);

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

  async function show({ keepForm = false, scroll = "" } = {}) {
    const request = ++latest;
    if (!keepForm) typedIn = null;
    const name = currentTab();
    const view = views.get(name);
    const fill = async (more) => {
      const html = await view.render({ ...fields(), figures: "", ...more }).catch(() => null);
      if (request !== latest) return false;
      view.props.value =
        typeof html === "string"
          ? html
          : '<div class="sb"><p class="sb-notice sb-bad">The server did not answer. Reload the page to try again.</p></div>';
      return typeof html === "string" && html.includes('class="sb-soon"');
    };
    let figuresFollow = false;
    if (view) {
      view.element.setAttribute("aria-busy", "true");
      figuresFollow = await fill({});
      if (request !== latest) return;
      view.element.removeAttribute("aria-busy");
    }
    if (tabButton(name)?.getAttribute("aria-selected") === "false") tabButton(name).click();
    // The elements are patched in place, so a field would keep what was last typed in it.
    if (!keepForm) setTimeout(() => view?.element.querySelectorAll("form").forEach((form) => form.reset()));
    dispatchEvent(new CustomEvent("sightbench:address", { detail: fields() }));
    if (scroll === "table") view.element.querySelector(".sb-scroll")?.scrollIntoView();
    if (scroll === "top") {
      scrollTo(0, 0);
      tabButton(name)?.focus({ preventScroll: true });
    }
    if (!figuresFollow) return;
    await slow; // One slow request at a time, however quickly the address changes.
    if (request === latest) await (slow = fill({ figures: "on" }));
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

  document.addEventListener("click", (event) => {
    const tab = event.target.closest("[role=tab]")?.id.match(/^tab-(.+)-button$/)?.[1];
    if (tab && (event.isTrusted || tab !== currentTab())) {
      setAddress({ tab });
      show();
    }
    const link = event.target.closest('a[href^="?"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if ("copy" in link.dataset) return copy(link);
    setAddress(link.search);
    show({ scroll: link.dataset.stay ?? "top" });
  });

  document.addEventListener("input", (event) => {
    const { form, type } = event.target;
    if (!form?.matches(".sb-controls")) return;
    latest++; // An answer that is on its way would overwrite what has been typed since.
    // Back undoes each choice, and a run of typing as one.
    setAddress([...new FormData(form)].filter(([, value]) => value), typedIn === event.target);
    typedIn = ["search", "text", "number", "range"].includes(type) ? event.target : null;
    clearTimeout(typing);
    typing = setTimeout(() => show({ keepForm: true }), TYPING_PAUSE_MS);
  });

  document.addEventListener("submit", (event) => {
    if (event.target.matches("form.sb-controls")) event.preventDefault();
  });

  addEventListener("popstate", () => show());

  let starting;
  function addView(name, element, props, render) {
    views.set(name, { element, props, render });
    clearTimeout(starting);
    starting = setTimeout(show);
  }

  window.sightbench = { addView, fields, setAddress, show };
})();
