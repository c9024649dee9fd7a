// The one tooltip, which explains terms and gives a chart's values: on hover, tap or focus.
import { element } from "./dom.js";

const TIP_MARGIN = 8;
const tip = element("div", { id: "tip", role: "status", hidden: true });
document.body.append(tip);

// `place` is a rectangle in the window. The tip goes above it, where a finger does not hide it.
export function showTip(place, ...content) {
  tip.replaceChildren(...content);
  Object.assign(tip.style, { left: 0, top: 0 });
  tip.hidden = false;
  const rightmost = document.documentElement.clientWidth - tip.offsetWidth - TIP_MARGIN;
  const centred = (place.left + place.right - tip.offsetWidth) / 2;
  const above = place.top - tip.offsetHeight - TIP_MARGIN;
  tip.style.left = `${scrollX + Math.max(TIP_MARGIN, Math.min(centred, rightmost))}px`;
  tip.style.top = `${scrollY + (above > 0 ? above : place.bottom + TIP_MARGIN)}px`;
}

export function hideTip() {
  tip.hidden = true;
}

for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    if (target.dataset?.tip) showTip(target.getBoundingClientRect(), target.dataset.tip);
    else if (!target.closest(".chart")) hideTip();
  });
}
document.addEventListener("keydown", (event) => event.key === "Escape" && hideTip());
