// Keys for the operators of plugin.py. FiftyOne's Python side cannot bind any.
(() => {
  const PLUGIN = "@oddroad/curate";
  const ACTIONS = { k: "keep", u: "undo", a: "accept_page", f: "whole_frame" };
  const STEPS = { arrowleft: -1, arrowright: 1 };
  const { Operator, OperatorConfig, executeOperator, registerOperator } = window.__foo__;
  const SAVE_MS = 300;
  let busy = false;
  let draggedAt = 0;
  let gridLoadedAt = Date.now();
  let overlay = null;

  function closePicture() {
    overlay?.remove();
    overlay = null;
  }

  class ShowPicture extends Operator {
    get config() {
      return new OperatorConfig({ name: "show_picture", label: "Show a picture", unlisted: true });
    }

    async execute({ params }) {
      closePicture();
      overlay = new Image();
      overlay.src = `/media?filepath=${encodeURIComponent(params.path)}`;
      overlay.alt = "The whole frame";
      overlay.style.cssText =
        "position:fixed;inset:0;width:100%;height:100%;object-fit:contain;background:#000;z-index:99999";
      overlay.onclick = closePicture;
      document.body.append(overlay);
    }
  }

  const openSample = () => new URLSearchParams(location.search).get("id");

  function actionFor(key) {
    const opened = openSample();
    if (/^[1-6]$/.test(key)) return ["reject", { opened, number: Number(key) }];
    if (key in STEPS) return opened && ["step", { offset: STEPS[key] }];
    return key in ACTIONS && [ACTIONS[key], { opened, shown_for: (Date.now() - gridLoadedAt) / 1000 }];
  }

  // On a small screen, the first presses of A show the rest of the page that it will keep.
  function scrollOn() {
    let box = document.querySelector("[data-cy=looker]");
    while (box && !/auto|scroll/.test(getComputedStyle(box).overflowY)) box = box.parentElement;
    const hidden = box ? box.scrollHeight - box.scrollTop - box.clientHeight : 0;
    if (hidden > 10) box.scrollBy(0, 0.9 * box.clientHeight);
    return hidden > 10;
  }

  function run(name, params) {
    function callback() {
      if (name === "accept_page" || name === "undo") gridLoadedAt = Date.now();
      setTimeout(() => (busy = false), 200);
    }
    busy = true;
    const execute = () => executeOperator(`${PLUGIN}/${name}`, params, { callback });
    // A box that was just dragged must be saved first.
    setTimeout(execute, Math.max(0, draggedAt + 3 * SAVE_MS - Date.now()));
  }

  function onKey(event) {
    const isTyping = event.target.closest?.("input:not([type=checkbox]), textarea, [contenteditable]");
    const isOurs = location.pathname.startsWith("/datasets/oddroad-");
    if (!isOurs || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = actionFor(event.key.toLowerCase());
    if (!action && !overlay) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (overlay) return closePicture();
    // A key that comes before the next painting shows would decide one that nobody saw.
    if (busy || event.repeat) return;
    if (action[0] === "accept_page" && !openSample() && scrollOn()) return;
    run(...action);
  }

  // The App saves a dragged box only every three seconds, and has no setting for that.
  const every = window.setInterval;
  window.setInterval = (job, ms, ...rest) =>
    every(job, String(job).includes("annotation:persistenceRequested") ? SAVE_MS : ms, ...rest);
  window.addEventListener("pointerup", () => openSample() && (draggedAt = Date.now()), true);

  // The grid does not notice what was decided in an open sample.
  let wasOpen = null;
  setInterval(() => {
    if (wasOpen && !openSample()) {
      gridLoadedAt = Date.now();
      executeOperator("reload_dataset");
    }
    wasOpen = openSample();
  }, 100);

  registerOperator(ShowPicture, PLUGIN);
  window.addEventListener("keydown", onKey, true);
  localStorage.setItem("fiftyone-enterprise-tooltip-seen", "true");
})();
