// Keys for the operators of plugin.py. FiftyOne's Python side cannot bind any.
(() => {
  const PLUGIN = "@oddroad/curate";
  const ACTIONS = { k: "keep", u: "undo", a: "accept_page", f: "whole_frame" };
  const { Operator, OperatorConfig, executeOperator, registerOperator } = window.__foo__;
  let busy = false;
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

  function onKey(event) {
    const key = event.key.toLowerCase();
    const isTyping = event.target.closest?.("input:not([type=checkbox]), textarea, [contenteditable]");
    const action = /^[1-6]$/.test(key) ? "reject" : ACTIONS[key];
    const isOurs = location.pathname.startsWith("/datasets/oddroad-");
    if (!isOurs || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!action && !overlay) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (overlay) return closePicture();
    // A key that comes before the next painting shows would decide one that nobody saw.
    if (busy || event.repeat) return;
    busy = true;
    const params = action === "reject" ? { number: Number(key) } : {};
    const callback = () => setTimeout(() => (busy = false), 200);
    executeOperator(`${PLUGIN}/${action}`, params, { callback });
  }

  registerOperator(ShowPicture, PLUGIN);
  window.addEventListener("keydown", onKey, true);
  localStorage.setItem("fiftyone-enterprise-tooltip-seen", "true");
})();
